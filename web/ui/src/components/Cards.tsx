import { useRef } from 'preact/hooks';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Card } from './Card';
import { Icon } from './Icon';
import { ToolStep } from './ToolStep';

interface Props {
  session: Session;
  /** Changes whenever something else has moved or uncovered the cards. */
  view?: string;
}

/** Every card that waits for this learner, kept in view however the transcript is scrolled. */
export function Cards({ session, view }: Props) {
  const region = useRef<HTMLElement>(null);
  const { conversation, call, notice } = session;
  const { cards, pending } = conversation;
  const newest = pending.at(-1);
  const layout = [
    ...cards.map(({ id, state }) => id + state),
    !!call,
    !!call?.status.video,
    !!notice,
    call?.status.silenced,
    view,
  ].join();

  return (
    <section ref={region} class="cards" aria-label={strings.card.region} tabIndex={-1}>
      <p class="unseen" aria-live="assertive">
        {newest && (
          <span key={newest.id}>
            {strings.card.announce(newest.tool, newest.connector)} {strings.card.howToReach}
          </span>
        )}
      </p>
      {cards.map((approval) =>
        approval.state === 'pending' ? (
          <Card
            key={approval.id}
            approval={approval}
            clock={conversation.clock}
            layout={layout}
            place={pending.length > 1 ? strings.card.place(pending.indexOf(approval) + 1, pending.length) : undefined}
            elsewhere={!conversation.owns(approval)}
            micPaused={!!call?.status.paused && approval.call_id === call.status.info?.id}
            onDecide={(decision) => {
              region.current!.focus({ preventScroll: true }); // the button is about to go, and the keyboard's place with it
              return session.decide(approval, decision);
            }}
            onExtend={() => session.extend(approval)}
          />
        ) : (
          <div key={approval.id} class="ended">
            <ToolStep approval={approval} />
            <button
              class="button quiet round"
              aria-label={strings.dismiss}
              onClick={() => conversation.dismiss(approval)}
            >
              <Icon name="close" />
            </button>
          </div>
        ),
      )}
    </section>
  );
}
