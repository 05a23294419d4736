import type { ComponentChildren } from 'preact';
import { useEffect, useReducer } from 'preact/hooks';
import type { ServerClock } from '../protocol/clock';
import type { Approval } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';
import { Literal, Requester, ToolName } from './Literal';
import { PressAgain } from './PressAgain';
import { useOverflow } from './useOverflow';

const words = strings.card;
const icons = { tool: 'shield', question: 'question', secret: 'key' } as const;
const URGENT_SECONDS = 10;
/** WCAG asks for this long to act on a warning that time is running out. */
const WARNING_SECONDS = 20;

export interface CardProps {
  session: Session;
  approval: Approval;
  /** Changes whenever the card may have moved under the pointer. */
  layout: string;
  /** The card is about to go, and the keyboard's place with it. */
  onAnswer(): void;
}

export const titleOf = ({ kind }: Approval) => (kind ? strings.question.title[kind] : words.title);

/** Takes the learner to a card, wherever it is drawn. */
export function goToCard({ id }: Approval) {
  const card = document.querySelector<HTMLElement>(`.card[data-approval="${CSS.escape(id)}"]`);
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: 'nearest' });
}

interface Props extends Pick<CardProps, 'session' | 'approval'> {
  /** The last press was not taken. */
  refused: boolean;
  children: ComponentChildren;
}

/** What every kind of card has: who asks and for which tool, the time left, and the way to more. */
export function CardFrame({ session, approval, refused, children }: Props) {
  const { call, conversation } = session;
  const { pending } = conversation;
  const micPaused = !!call?.status.paused && approval.call_id === call.status.info?.id;
  const place = pending.findIndex(({ id }) => id === approval.id) + 1;

  return (
    <article class="card" aria-label={titleOf(approval)} data-approval={approval.id} tabIndex={-1}>
      <header>
        <Icon name={icons[approval.kind ?? 'tool']} />
        <h2>
          {titleOf(approval)} {pending.length > 1 && <small>{words.place(place, pending.length)}</small>}
        </h2>
        <Countdown approval={approval} clock={conversation.clock} />
      </header>
      <div class="subject">
        <Requester of={approval} />
        <ToolName of={approval} />
        {approval.thread_id && !conversation.owns(approval) && <span class="tag">{words.elsewhere}</span>}
      </div>
      {children}
      <footer>
        <PressAgain refused={refused}>
          {micPaused && <Icon name="micOff" />}
          {micPaused ? words.micPaused : words.ifUnanswered}
        </PressAgain>
        {approval.extensions_left > 0 && (
          <button class="link" onClick={() => session.extend(approval)}>
            <Icon name="clock" />
            {words.moreTime}
          </button>
        )}
      </footer>
    </article>
  );
}

export function Description({ text }: { text: string }) {
  const [box, overflows] = useOverflow();
  return (
    <section ref={box} class="description" tabIndex={overflows ? 0 : undefined}>
      <p>
        <Literal text={text} />
      </p>
    </section>
  );
}

function Countdown({ approval, clock }: { approval: Approval; clock: ServerClock }) {
  const [, tick] = useReducer<number, void>((count) => count + 1, 0);
  const left = Math.min(clock.until(approval.expires_at), approval.window_ms);
  const seconds = Math.ceil(left / 1000);

  useEffect(() => {
    const timer = setTimeout(tick, left % 1000 || 1000);
    return () => clearTimeout(timer);
  });

  return (
    <>
      <span class="unseen" aria-live="polite">
        {seconds <= WARNING_SECONDS && words.soon(approval.tool)}
      </span>
      <span class={seconds <= URGENT_SECONDS ? 'countdown urgent' : 'countdown'} role="timer">
        {words.secondsLeft(seconds)}
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <circle cx="10" cy="10" r="8" />
          <circle cx="10" cy="10" r="8" pathLength={1} stroke-dasharray={`${left / approval.window_ms} 1`} />
        </svg>
      </span>
    </>
  );
}
