import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Message } from '../protocol/types';
import type { Entry } from '../state/transcript';
import { strings } from '../strings';
import { Icon } from './Icon';
import { ToolStep } from './ToolStep';

const words = strings.transcript;
/** A reader this close to the end is following along. */
const FOLLOW_PX = 48;

interface Props {
  entries: readonly Entry[];
  thinking: boolean;
  /** Whether screen readers should read new entries. In a call they are already spoken. */
  announce: boolean;
  /** Goes above the first entry. */
  children?: ComponentChildren;
}

export function TranscriptView({ entries, thinking, announce, children }: Props) {
  const view = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const element = view.current!;
    let following = true;
    let top = 0;
    element.addEventListener('scroll', () => {
      const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < FOLLOW_PX;
      following = atEnd || (following && element.scrollTop >= top);
      top = element.scrollTop;
    });
    const observer = new ResizeObserver(() => following && element.scrollTo(0, element.scrollHeight));
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  return (
    <div ref={view} class="transcript" role="log" aria-label={words.label} aria-live={announce ? 'polite' : 'off'}>
      <div class="entries">
        {children}
        {entries.map((entry) => (
          <Row key={entry.id} entry={entry} />
        ))}
        {thinking && (
          <p class="thinking">
            <span class="unseen">{words.thinking}</span>
            <i />
            <i />
            <i />
          </p>
        )}
      </div>
    </div>
  );
}

function Row({ entry }: { entry: Entry }) {
  return useMemo(() => {
    const { message, step, approval } = entry;
    if (message) return <Said message={message} />;
    return approval?.state === 'pending' ? null : <ToolStep step={step} approval={approval} />;
  }, [entry]);
}

function Said({ message: { role, text, final, interrupted } }: { message: Message }) {
  return (
    <div class={`message ${role}`} aria-busy={!final}>
      {role === 'notice' && <Icon name="info" />}
      <span class="unseen">{words[role]}</span>
      <p dir="auto">{text}</p>
      {interrupted && <span class="tag">{words.interrupted}</span>}
    </div>
  );
}
