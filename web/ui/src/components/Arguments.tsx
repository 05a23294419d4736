import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { strings } from '../strings';
import { hasHidden } from '../text/hidden';
import { type Field, fields } from '../text/json';
import { Icon } from './Icon';
import { Literal } from './Literal';
import { useOverflow } from './useOverflow';

const words = strings.card;
const MAX_NAMES = 8;

interface Props {
  json: string;
  label: string;
  /** The page may hold others with this label, so it is no landmark. */
  repeated?: boolean;
}

/** A tool call's arguments, in full. What does not fit scrolls, and the reader is told so. */
export function Arguments({ json, label, repeated }: Props) {
  const [exact, setExact] = useState(false);
  const [box, overflows] = useOverflow();
  const rows = useMemo(() => fields(json), [json]);
  const hidden = useMemo(() => rows.some(({ name, value }) => hasHidden(name + value)), [rows]);

  const content = useMemo(() => {
    if (exact) {
      return (
        <pre dir="ltr">
          <Literal text={json} />
        </pre>
      );
    }
    return (
      <dl dir="ltr">
        {rows.map(({ name, value, isText }, i) => (
          <div key={i}>
            <dt>
              <Literal text={name} />
            </dt>
            {isText && value.includes('\n') ? (
              <Lines text={value} />
            ) : (
              <dd class={isText ? undefined : 'json'}>
                <Literal text={value} />
              </dd>
            )}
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
      <section
        ref={box}
        role={repeated ? 'group' : undefined}
        class="well"
        aria-label={label}
        tabIndex={overflows ? 0 : undefined}
      >
        <div>{exact || rows.length > 0 ? content : <p class="fine">{words.noArguments}</p>}</div>
      </section>
      {overflows && (
        <Warning>
          {words.scroll}{' '}
          {rows.length > 1 && (
            <>
              {words.names} <Literal text={namesOf(rows)} />
            </>
          )}
        </Warning>
      )}
      {hidden && <Warning>{words.hidden}</Warning>}
    </div>
  );
}

/** Text that spans lines, such as code, as a block. */
function Lines({ text }: { text: string }) {
  return (
    <dd class="lines">
      <pre>
        {text.split(/(?<=\n)/).map((line, i) => (
          <span key={i}>
            <Literal text={line} />
          </span>
        ))}
      </pre>
    </dd>
  );
}

/** Names what a long value may have pushed out of view, and counts what there is no room to name. */
function namesOf(rows: Field[]): string {
  const names = rows.slice(0, MAX_NAMES).map(({ name }) => (name.length > 24 ? `${name.slice(0, 23)}…` : name));
  return names.join(', ') + (rows.length > MAX_NAMES ? ` +${rows.length - MAX_NAMES}` : '');
}

function Warning({ children }: { children: ComponentChildren }) {
  return (
    <p class="warning">
      <Icon name="alert" />
      <span>{children}</span>
    </p>
  );
}
