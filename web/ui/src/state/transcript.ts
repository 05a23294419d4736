import type { AgentActivity, Approval, Message, Plan, ServerEvent, Step } from '../protocol/types';

/** A message, a tool call with its approval if it needed one, a delegated task or a plan. A change makes a new object. */
export interface Entry {
  id: string;
  message?: Message;
  /** The index of the piece that a streaming reply expects next. */
  nextPiece?: number;
  step?: Step;
  approval?: Approval;
  activity?: AgentActivity;
  plan?: Plan;
}

/** One thread's entries, in order of id. */
export class Transcript {
  readonly entries: Entry[] = [];

  apply(event: ServerEvent) {
    if (event.type === 'transcript') this.setMessage(event.message);
    else if (event.type === 'transcript.delta') this.append(event.message, event.index ?? 0);
    else if ('step' in event) this.change(event.step.id, (entry) => ({ ...entry, step: event.step }));
    else if (event.type === 'plan') this.change(event.plan.id, ({ id }) => ({ id, plan: event.plan }));
    // The others are drawn inside the activity or the plan that began them.
    else if (event.type === 'activity' && !event.activity.parent_id && !event.activity.plan_id)
      this.change(event.activity.id, ({ id }) => ({ id, activity: event.activity }));
  }

  setApproval(approval: Approval) {
    this.change(approval.id, (entry) => ({ ...entry, approval }));
  }

  private setMessage(message: Message) {
    this.change(message.id, (entry) => {
      if (message.final) return message.text ? { id: message.id, message } : undefined;
      return entry.message?.final ? entry : { ...entry, message };
    });
  }

  private append(piece: Message, index: number) {
    this.change(piece.id, (entry) => {
      const { message, nextPiece = 0 } = entry;
      if (message?.final || index < nextPiece) return entry;
      const text = (message?.text ?? '') + (index > nextPiece ? ' … ' : '') + piece.text;
      return { id: piece.id, message: { ...piece, text, final: false }, nextPiece: index + 1 };
    });
  }

  /** Searches from the end, where nearly every change is. */
  private change(id: string, next: (entry: Entry) => Entry | undefined) {
    const before = this.entries.findLastIndex((entry) => entry.id <= id);
    const known = this.entries[before]?.id === id;
    const entry = next(known ? this.entries[before]! : { id });
    this.entries.splice(known ? before : before + 1, known ? 1 : 0, ...(entry ? [entry] : []));
  }
}
