import { useEffect, useReducer, useState } from 'preact/hooks';
import type { ServerClock } from '../protocol/clock';
import type { Approval, Decision } from '../protocol/types';
import { strings } from '../strings';
import { Arguments } from './Arguments';
import { Icon } from './Icon';
import { Literal, ToolName } from './Literal';
import { PressAgain } from './PressAgain';
import { useArming } from './useArming';
import { useOverflow } from './useOverflow';

const words = strings.card;
const URGENT_SECONDS = 10;
/** WCAG asks for this long to act on a warning that time is running out. */
const WARNING_SECONDS = 20;

interface Props {
  approval: Approval;
  clock: ServerClock;
  /** Changes whenever the card may have moved under the pointer. */
  layout: string;
  /** Its place among the pending cards, some of which may be scrolled out of view. */
  place?: string;
  elsewhere: boolean;
  micPaused: boolean;
  onDecide(decision: Decision): Promise<unknown>;
  onExtend(): void;
}

/** A pending approval. It never takes the focus, so that a key meant for the text box cannot land on it. */
export function Card({ approval, clock, layout, place, elsewhere, micPaused, onDecide, onExtend }: Props) {
  const [deciding, setDeciding] = useState(false);
  const { guarded, refused } = useArming(layout);

  async function decide(decision: Decision) {
    setDeciding(true);
    await onDecide(decision);
    setDeciding(false);
  }

  return (
    <article class="card" aria-label={words.title} data-approval={approval.id} tabIndex={-1}>
      <header>
        <Icon name="shield" />
        <h2>
          {words.title} {place && <small>{place}</small>}
        </h2>
        <Countdown approval={approval} clock={clock} />
      </header>
      <div class="subject">
        <ToolName of={approval} />
        {elsewhere && <span class="tag">{words.elsewhere}</span>}
        {approval.description && <Description text={approval.description} />}
      </div>
      <Arguments json={approval.arguments_json} label={words.arguments} repeated />
      <fieldset class="choices" disabled={deciding}>
        <button class="button primary" {...guarded(() => decide('approve'))}>
          <Icon name="check" />
          {words.approve}
        </button>
        {approval.can_grant && (
          <button class="button grant" {...guarded(() => decide('approve_for_conversation'))}>
            {words.approveForConversation}
          </button>
        )}
        <button class="button" onClick={() => decide('deny')}>
          {words.deny}
        </button>
      </fieldset>
      <footer>
        <PressAgain refused={refused}>
          {micPaused && <Icon name="micOff" />}
          {micPaused ? words.micPaused : words.ifUnanswered}
        </PressAgain>
        {approval.extensions_left > 0 && (
          <button class="link" onClick={onExtend}>
            <Icon name="clock" />
            {words.moreTime}
          </button>
        )}
      </footer>
    </article>
  );
}

function Description({ text }: { text: string }) {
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
