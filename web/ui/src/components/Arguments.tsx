import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { strings } from '../strings';
import { hasHidden } from '../text/hidden';
import { fields } from '../text/json';
import { Icon } from './Icon';
import { Literal } from './Literal';

const words = strings.card;

/** A tool call's arguments, in full. What does not fit scrolls, and the reader is told so. */
export function Arguments({ json, label }: { json: string; label: string }) {
  const [exact, setExact] = useState(false);
  const [overflows, setOverflows] = useState(false);
  const box = useRef<HTMLElement>(null);
  const rows = useMemo(() => fields(json), [json]);
  const hidden = useMemo(() => rows.some(({ name, value }) => hasHidden(name + value)), [rows]);

  useLayoutEffect(() => {
    const element = box.current!;
    const observer = new ResizeObserver(() => setOverflows(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  const content = useMemo(() => {
    if (exact) {
      return (
        <pre>
          <Literal text={json} />
        </pre>
      );
    }
    if (rows.length === 0) return <p class="fine">{words.noArguments}</p>;
    return (
      <dl>
        {rows.map(({ name, value, isText }, i) => (
          <div key={i}>
            <dt>
              <Literal text={name} />
            </dt>
            <dd class={isText ? undefined : 'json'}>
              <Literal text={value} />
            </dd>
          </div>
        ))}
      </dl>
    );
  }, [exact, json, rows]);

  return (
    <div class="arguments">
      <p class="caption">
        {label}
        <button class="link" onClick={() => setExact(!exact)}>
          {exact ? words.readable : words.exact}
        </button>
      </p>
      <section ref={box} class="well" aria-label={label} tabIndex={overflows ? 0 : undefined}>
        <div>{content}</div>
      </section>
      {overflows && <Warning text={words.scroll} />}
      {hidden && <Warning text={words.hidden} />}
    </div>
  );
}

function Warning({ text }: { text: string }) {
  return (
    <p class="warning">
      <Icon name="alert" />
      {text}
    </p>
  );
}
