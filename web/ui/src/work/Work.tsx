import type { Session } from '../state/session';
import type { Entry } from '../state/transcript';
import { adopt } from '../styles/adopt';
import { ActivityCard } from './ActivityCard';
import { BuildPanel } from './BuildPanel';

/** work.css, put here by the build. */
declare const WORK_CSS: string;
adopt(WORK_CSS);

export interface WorkProps {
  session: Session;
  /** The agents' cards are drawn here. Otherwise they lie over the conversation, with the rest. */
  holdsCards: boolean;
}

/** A delegated task or a plan. It announces its own changes, so the transcript need not read out every step. */
export function Work({ entry: { activity, plan }, ...props }: WorkProps & { entry: Entry }) {
  return (
    <div class="work" aria-live="off">
      {plan ? <BuildPanel plan={plan} {...props} /> : <ActivityCard activity={activity!} {...props} />}
    </div>
  );
}
