import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { Icon } from '../components/Icon';
import { PressAgain } from '../components/PressAgain';
import { useArming } from '../components/useArming';
import { language } from '../language';
import type { Plan, PlanStep } from '../protocol/types';
import { strings } from '../strings';
import { agentName, Steps } from './ActivityCard';
import { cardsOf, HeldCard } from './HeldCard';
import { Badge, Excerpt, StatusLine, StopButton, useCommand } from './parts';
import { stages } from './stages';
import { useMoves } from './useMoves';
import type { WorkProps } from './Work';

const words = strings.work;
const MAX_COLUMNS = 3;

const cutShort = ({ status }: PlanStep) => status === 'failed' || status === 'stopped';

type Props = WorkProps & { plan: Plan };

/** A plan: first as a proposal, then as it is built. */
export function BuildPanel({ session, plan, holdsCards }: Props) {
  const { id, title, status, steps } = plan;
  const box = useRef<HTMLElement>(null);
  const command = useCommand(session);
  const act = (verb: string) => command(`plans/${id}/${verb}`, box.current);
  const begun = status !== 'proposed' && status !== 'dismissed';
  const done = steps.filter((step) => step.status === 'succeeded').length;

  return (
    <article ref={box} class="plan" data-status={status} aria-label={`${words.plan}: ${title}`} tabIndex={-1}>
      <header>
        <Badge status={status} />
        <div class="heading">
          <h2 dir="auto">{title}</h2>
          <p>
            <StatusLine status={status} of={title} />
            {begun && <span class="fine"> · {words.progress(done, steps.length)}</span>}
          </p>
        </div>
        {status === 'running' && <StopButton of={title} onClick={() => act('stop')} />}
      </header>
      {begun && (
        <div class="progress" aria-hidden="true">
          {stages(steps)
            .flat()
            .map((step) => (
              <i key={step.id} data-status={step.status} />
            ))}
        </div>
      )}
      {status !== 'dismissed' &&
        stages(steps).map((stage, i) => (
          <div key={i} class="plan-stage" data-columns={Math.min(stage.length, MAX_COLUMNS)}>
            {stage.map((step) => (
              <StepTile
                key={step.id}
                {...{ session, plan, step, holdsCards }}
                onRetry={() => act(`steps/${encodeURIComponent(step.id)}/retry`)}
              />
            ))}
          </div>
        ))}
      {status === 'proposed' && (
        <Go label={words.start} icon="play" note={words.stillAsks} onGo={() => act('start')}>
          <button class="button" onClick={() => act('dismiss')}>
            {strings.dismiss}
          </button>
        </Go>
      )}
    </article>
  );
}

/** A step with its agent's activity. Its cards need the panel's whole width, so they come under its row. */
function StepTile({ session, plan, step, holdsCards, onRetry }: Props & { step: PlanStep; onRetry(): void }) {
  const { title, task, status, result } = step;
  const { work } = session.conversation;
  const activity = work.activities.get(step.activity_id!);
  const cards = activity ? cardsOf(session, work.tree(activity)) : [];
  const needs = plan.steps.filter(({ id, status: theirs }) => step.depends_on?.includes(id) && theirs !== 'succeeded');
  const retriable = cutShort(step) && !needs.some((need) => cutShort(need) || need.status === 'blocked');
  const proposed = plan.status === 'proposed';

  return (
    <>
      <article class="tile" data-status={status} aria-label={title}>
        <header>
          <Badge status={status} />
          <div class="heading">
            <h3 dir="auto">{title}</h3>
            <bdi class="fine">{activity?.title ?? agentName(session, step.assistant)}</bdi>
          </div>
        </header>
        {!proposed && <StatusLine status={status} of={title} cards={cards} />}
        {!activity && task !== title && <Excerpt kind="task" text={task} />}
        {needs.length > 0 && (
          <p class="fine">
            {words.needs} <bdi>{new Intl.ListFormat(language()).format(needs.map((need) => need.title))}</bdi>
          </p>
        )}
        {activity && <Steps session={session} activity={activity} holdsCards={false} />}
        {result && <Excerpt kind="result" text={result} />}
        {retriable && <Go label={words.retry} icon="retry" small onGo={onRetry} />}
      </article>
      {holdsCards &&
        cards.map((approval) => <HeldCard key={approval.id} session={session} approval={approval} step={title} />)}
    </>
  );
}

interface GoProps {
  label: string;
  icon: 'play' | 'retry';
  note?: string;
  small?: boolean;
  onGo(): void;
  children?: ComponentChildren;
}

/** A button that sets agents to work, guarded as Approve is. */
function Go({ label, icon, note, small, onGo, children }: GoProps) {
  const box = useRef<HTMLDivElement>(null);
  const { guarded, refused } = useArming(String(useMoves(box)));
  return (
    <div ref={box} class="go">
      <button class={small ? 'button small' : 'button primary'} {...guarded(onGo)}>
        <Icon name={icon} />
        {label}
      </button>
      {children}
      <PressAgain refused={refused}>{note}</PressAgain>
    </div>
  );
}
