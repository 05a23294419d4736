import { useRef } from 'preact/hooks';
import type { Approval } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Card } from './Card';
import { goToCard, titleOf } from './CardFrame';
import { Icon } from './Icon';
import { Literal } from './Literal';
import { ToolStep } from './ToolStep';

const words = strings.card;

interface Props {
  session: Session;
  /** Changes whenever something else has moved or uncovered the cards. */
  view?: string;
}

/**
 * Every card that waits for this learner, kept in view however the transcript is scrolled. One that is drawn under
 * its agent's activity has a button here that leads to it.
 */
export function Cards({ session, view }: Props) {
  const region = useRef<HTMLElement>(null);
  const { conversation, call, notice } = session;
  const { pending, placed } = conversation;
  const cards = conversation.cards.filter(({ id }) => !placed.has(id));
  const above = pending.filter(({ id }) => placed.has(id));
  const newest = pending.at(-1);
  const layout = [
    ...cards.map(({ id, state }) => id + state),
    above.length,
    !!call,
    !!call?.status.video,
    !!notice,
    call?.status.silenced,
    view,
  ].join();

  return (
    <section ref={region} class="cards" aria-label={words.region} tabIndex={-1}>
      <p class="unseen" aria-live="assertive">
        {newest && <span key={newest.id}>{announcement(newest)}</span>}
      </p>
      {above.length > 0 && (
        <p class="pointers">
          <strong>{strings.approvals.pending}</strong>
          {above.map((approval) => (
            <button key={approval.id} class="chip" onClick={() => goToCard(approval)}>
              {pending.length > 1 && <small>{pending.indexOf(approval) + 1}</small>}{' '}
              <Literal text={approval.requester ?? ''} />{' '}
              <code>
                <Literal text={approval.tool} />
              </code>
            </button>
          ))}
        </p>
      )}
      {cards.map((approval) =>
        approval.state === 'pending' ? (
          <Card
            key={approval.id}
            session={session}
            approval={approval}
            layout={layout}
            onAnswer={() => region.current!.focus({ preventScroll: true })}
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

function announcement(approval: Approval) {
  const { kind, tool, connector, requester } = approval;
  const what = kind ? `${titleOf(approval)}: ${tool}.` : words.announce(tool, connector);
  return [what, requester && `${words.askedBy} ${requester}.`, words.howToReach].filter(Boolean).join(' ');
}
