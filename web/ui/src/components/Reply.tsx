import { useEffect, useState } from 'preact/hooks';
import type { markdown } from '../text/markdown';

/** Most replies, and all spoken ones, have none of this and never cost the download. */
const MARKUP = /[*_`#>|~[]|:\/\/|^\s*(?:[-+]|\d+[.)]) /m;
let loaded: typeof markdown | undefined;

/** A model's words: as Markdown once that has loaded, and until then as they are. */
export function Reply({ text }: { text: string }) {
  const [, setReady] = useState(false);
  const marked = MARKUP.test(text);
  const wanted = marked && !loaded;

  useEffect(() => {
    if (!wanted) return;
    import('../text/markdown').then(
      (module) => {
        loaded = module.markdown;
        setReady(true);
      },
      () => {}, // plain text will do
    );
  }, [wanted]);

  return marked && loaded ? <div class="markdown">{loaded(text)}</div> : <p dir="auto">{text}</p>;
}
