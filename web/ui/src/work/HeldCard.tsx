import { useLayoutEffect, useRef } from 'preact/hooks';
import { Card } from '../components/Card';
import type { Approval } from '../protocol/types';
import type { Session } from '../state/session';
import { useMoves } from './useMoves';

/** The cards that these activities wait for. */
export const cardsOf = ({ conversation }: Session, activities: string[]) =>
  conversation.pending.filter(({ activity_id }) => activities.includes(activity_id!));

interface Props {
  session: Session;
  approval: Approval;
  /** The title of its plan step, which may share a row with others. */
  step?: string;
}

/** A card under its agent's activity. Other agents' work can shift it, and each shift disarms it. */
export function HeldCard({ session, approval, step }: Props) {
  const { conversation } = session;
  const box = useRef<HTMLDivElement>(null);
  const layout = [useMoves(box), ...conversation.pending.map(({ id }) => id)].join();
  useLayoutEffect(() => conversation.place(approval.id), [conversation, approval.id]);

  return (
    <div ref={box} class="held">
      {step && (
        <p class="for-step">
          <bdi>{step}</bdi>
        </p>
      )}
      <Card
        session={session}
        approval={approval}
        layout={layout}
        onAnswer={() => box.current!.closest<HTMLElement>('.activity, .plan')!.focus({ preventScroll: true })}
      />
    </div>
  );
}
