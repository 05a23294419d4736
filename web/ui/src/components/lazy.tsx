import type { FunctionComponent } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { strings } from '../strings';

/** A component that is fetched when it is first drawn, so that a first call does not pay for it. */
export function lazy<Props extends object>(load: () => Promise<FunctionComponent<Props>>) {
  let Loaded: FunctionComponent<Props> | undefined;
  return function Lazy(props: Props) {
    const [outcome, setOutcome] = useState<'loaded' | 'failed'>();
    useEffect(() => {
      if (Loaded) return setOutcome('loaded');
      load().then(
        (component) => ((Loaded = component), setOutcome('loaded')),
        () => setOutcome('failed'),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    return outcome === 'failed' ? <p class="warning">{strings.notLoaded}</p> : null;
  };
}
