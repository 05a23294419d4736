import type { AgentActivity, Approval, Plan, Step } from '../protocol/types';

/** One thread's delegated tasks, and the cards that they raised. */
export class Work {
  readonly activities = new Map<string, AgentActivity>();
  readonly approvals = new Map<string, Approval>();
  private readonly children = new Map<string, Set<string>>();
  /** The tool calls that began an activity or a plan. */
  private readonly origins = new Set<string | undefined>();

  setActivity(activity: AgentActivity) {
    const { id, step_id, parent_id } = activity;
    this.origins.add(step_id);
    this.activities.set(id, activity);
    if (parent_id) this.children.set(parent_id, (this.children.get(parent_id) ?? new Set<string>()).add(id));
  }

  setPlan({ step_id }: Plan) {
    this.origins.add(step_id);
  }

  /** Whether an activity or a plan says all that this call would. Names cannot tell: any connector may have them. */
  tells({ id, status }: Step): boolean {
    return status === 'succeeded' && this.origins.has(id);
  }

  /** The agents that this one has handed work to. */
  under({ id }: AgentActivity): AgentActivity[] {
    return [...(this.children.get(id) ?? [])].toSorted().map((child) => this.activities.get(child)!);
  }

  /** The ids of an activity and of all below it. */
  tree(activity: AgentActivity): string[] {
    return [activity.id, ...this.under(activity).flatMap((child) => this.tree(child))];
  }
}

export const underway = ({ status }: { status: string }) => status === 'running' || status === 'waiting';
