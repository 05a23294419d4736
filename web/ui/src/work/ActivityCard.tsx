import { useRef } from 'preact/hooks';
import { ToolStep } from '../components/ToolStep';
import type { AgentActivity, Step } from '../protocol/types';
import type { Session } from '../state/session';
import { underway } from '../state/work';
import { strings } from '../strings';
import { cardsOf, HeldCard } from './HeldCard';
import { Badge, Excerpt, StatusLine, StopButton, useCommand } from './parts';
import type { WorkProps } from './Work';

type Props = WorkProps & { activity: AgentActivity };

/** An assistant's title, if the learner's own list has it. */
export const agentName = ({ assistants }: Session, name: string) =>
  assistants.find((assistant) => assistant.name === name)?.title || name;

/** A task that was handed to an agent, as it goes. */
export function ActivityCard({ session, activity, holdsCards }: Props) {
  const { id, title, task, status, result } = activity;
  const box = useRef<HTMLElement>(null);
  const command = useCommand(session);
  const cards = cardsOf(session, session.conversation.work.tree(activity));

  return (
    <article ref={box} class="activity" aria-label={`${strings.work.agent}: ${title}`} tabIndex={-1}>
      <header>
        <Badge status={status} />
        <p class="heading">
          <bdi>{title}</bdi>
          <StatusLine status={status} of={title} cards={cards} />
        </p>
        {underway(activity) && <StopButton of={title} onClick={() => command(`activities/${id}/stop`, box.current)} />}
      </header>
      <Excerpt kind="task" text={task} />
      <Steps session={session} activity={activity} holdsCards={holdsCards} />
      {result && <Excerpt kind="result" text={result} />}
    </article>
  );
}

/** Whether this call is the one whose reason became the activity's result. */
const gaveUp = ({ status, result }: AgentActivity, step: Step) =>
  status === 'failed' && step.tool === 'give_up' && !!result?.includes(String(step.arguments?.reason));

/** An agent's tool calls and the agents under it, in the order in which they began, and then its waiting cards. */
export function Steps({ session, activity, holdsCards }: Props) {
  const { work } = session.conversation;
  const held = holdsCards ? cardsOf(session, [activity.id]) : [];
  const steps = (activity.steps ?? []).filter(
    (step) => !work.tells(step) && !gaveUp(activity, step) && !held.some(({ id }) => id === step.id),
  );
  const rows = [...steps, ...work.under(activity)].toSorted((a, b) => (a.id < b.id ? -1 : 1));

  return (
    <>
      {rows.map((row) =>
        'tool' in row ? (
          <ToolStep key={row.id} step={row} approval={work.approvals.get(row.id)} />
        ) : (
          <ActivityCard key={row.id} session={session} activity={row} holdsCards={holdsCards} />
        ),
      )}
      {held.map((approval) => (
        <HeldCard key={approval.id} session={session} approval={approval} />
      ))}
    </>
  );
}
