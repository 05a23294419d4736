import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { language } from '../language';
import type { Message } from '../protocol/types';
import type { Entry } from '../state/transcript';
import { strings } from '../strings';
import { Icon } from './Icon';
import { Reply } from './Reply';
import { ToolStep } from './ToolStep';
import { useWindowed } from './useWindowed';

const words = strings.transcript;

interface Props {
  entries: readonly Entry[];
  thinking: boolean;
  /** Whether screen readers should read new entries. In a call they are already spoken. */
  announce: boolean;
  label?: 'label' | 'captions';
  /** Draws a delegated task or a plan. */
  work(entry: Entry): ComponentChildren;
  /** Goes above the first entry. */
  children?: ComponentChildren;
}

export function TranscriptView({ entries, thinking, announce, label = 'label', work, children }: Props) {
  const { view, start, end, away, onScroll, follow } = useWindowed(entries.length);
  const atEnd = end >= entries.length;
  const said = entries.findLast(({ message }) => message?.role === 'user')?.id;

  // Whoever says something wants to see the answer.
  // oxlint-disable-next-line react/exhaustive-deps -- only a new message is a reason
  useLayoutEffect(follow, [said]);

  return (
    <section
      ref={view}
      class="transcript"
      role="log"
      aria-label={words[label]}
      aria-live={announce && atEnd ? 'polite' : 'off'}
      tabIndex={0}
      onScroll={onScroll}
    >
      <div class="entries">
        {start === 0 && children}
        {entries
          .slice(start, end)
          .map((entry) =>
            entry.activity || entry.plan ? work(entry) : <Row key={entry.id} entry={entry} spoken={language()} />,
          )}
        {thinking && atEnd && (
          <p class="thinking">
            <span class="unseen">{words.thinking}</span>
            <i />
            <i />
            <i />
          </p>
        )}
      </div>
      {away && (
        <button
          class="button round latest"
          aria-label={words.latest}
          title={words.latest}
          onClick={() => {
            view.current!.focus();
            follow();
          }}
        >
          <Icon name="chevron" />
        </button>
      )}
    </section>
  );
}

/** Drawn again only when the entry or the page's language changes. */
function Row({ entry, spoken }: { entry: Entry; spoken: string }) {
  return useMemo(() => {
    const { message, step, approval } = entry;
    if (message) return <Said key={spoken} message={message} />;
    return approval?.state === 'pending' ? null : <ToolStep key={spoken} step={step} approval={approval} />;
  }, [entry, spoken]);
}

function Said({ message: { role, text, final, interrupted } }: { message: Message }) {
  return (
    <div class={`message ${role}`} aria-busy={!final}>
      {role === 'notice' && <Icon name="info" />}
      <span class="unseen">{words[role]}</span>
      {role === 'assistant' ? <Reply text={text} /> : <p dir="auto">{text}</p>}
      {interrupted && <span class="tag">{words.interrupted}</span>}
    </div>
  );
}
