import type { AgentActivity, Approval, Step } from '../protocol/types';

/** One thread's delegated tasks, and the cards that they raised. */
export class Work {
  readonly activities = new Map<string, AgentActivity>();
  readonly approvals = new Map<string, Approval>();
  private readonly children = new Map<string, Set<string>>();

  setActivity(activity: AgentActivity) {
    const { id, parent_id } = activity;
    this.activities.set(id, activity);
    if (parent_id) this.children.set(parent_id, (this.children.get(parent_id) ?? new Set<string>()).add(id));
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

/** A call that began an activity or a plan, or ended one, which then says all that there is to say. */
export const toldByWork = ({ connector, tool, status }: Step) =>
  connector === 'agents' && status === 'succeeded' && ['delegate', 'propose_plan', 'give_up'].includes(tool);
