import type { Api } from '../protocol/api';
import { ServerClock } from '../protocol/clock';
import { EventStream } from '../protocol/stream';
import type { Activity, Approval, Grant, ServerEvent } from '../protocol/types';
import { Transcript } from './transcript';

export interface ConversationListener {
  changed(): void;
  /** The learner has said something, which may have given the thread its title. */
  spoke(): void;
  error(message: string): void;
}

/** The live picture of one thread (none, before the first word) and of the learner's cards everywhere. */
export class Conversation {
  readonly transcript = new Transcript();
  readonly clock = new ServerClock();
  link: 'opening' | 'live' | 'lost' = 'opening';
  activity: Activity = 'idle';
  grants: Grant[] = [];
  /** Rises whenever any of the learner's approvals changes. */
  revision = 0;
  /** Settles once the stream has caught up or has failed to. */
  readonly settled: Promise<void>;

  private readonly revisions = new Map<string, number>();
  private readonly shown = new Map<string, Approval>();
  private readonly stream: EventStream;
  private settle!: () => void;

  constructor(
    private readonly api: Api,
    readonly thread: string | undefined,
    private readonly listener: ConversationListener,
  ) {
    this.settled = new Promise((resolve) => (this.settle = resolve));
    this.stream = new EventStream(api, thread, {
      event: (event) => this.apply(event),
      lost: () => {
        this.setLink('lost');
        listener.changed();
      },
    });
  }

  /** Pending cards, and ended ones from other threads, whose outcome has no place in this transcript. */
  get cards(): Approval[] {
    return [...this.shown.values()].toSorted((a, b) => (a.id < b.id ? -1 : 1));
  }

  get pending(): Approval[] {
    return this.cards.filter((card) => card.state === 'pending');
  }

  owns(approval: Approval): boolean {
    return !!this.thread && approval.thread_id === this.thread;
  }

  apply(event: ServerEvent) {
    if ('now' in event) this.clock.set(event.now);
    if ('approval' in event) return this.learn(event.approval);
    switch (event.type) {
      case 'heartbeat':
        return;
      case 'ready':
        this.activity = event.state;
        this.setLink('live');
        this.refreshGrants();
        break;
      case 'state':
        this.activity = event.state;
        break;
      case 'error':
        return this.listener.error(event.error.message);
      default:
        this.transcript.apply(event);
        if (event.type === 'transcript' && event.message.final && this.link === 'live') this.listener.spoke();
    }
    if (this.link === 'live') this.listener.changed(); // a catch-up is drawn once, at its end
  }

  /** Takes a copy of an approval from any source; the newest wins. */
  learn(approval: Approval) {
    if (approval.revision <= (this.revisions.get(approval.id) ?? -1)) return;
    this.revisions.set(approval.id, approval.revision);
    this.revision = Math.max(this.revision, approval.revision);
    const own = this.owns(approval);
    if (own) this.transcript.setApproval(approval);
    if (approval.state === 'pending' || (!own && this.shown.has(approval.id))) this.shown.set(approval.id, approval);
    else this.shown.delete(approval.id);
    if (own && approval.decision === 'approve_for_conversation' && this.link === 'live') this.refreshGrants();
    this.listener.changed();
  }

  dismiss(approval: Approval) {
    this.shown.delete(approval.id);
    this.listener.changed();
  }

  refreshGrants() {
    if (!this.thread) return;
    this.api.grants(this.thread).then(
      ({ grants }) => {
        this.grants = grants;
        this.listener.changed();
      },
      () => {}, // the stream notices the outage, and its return refreshes them
    );
  }

  close() {
    this.stream.close();
    this.settle();
  }

  private setLink(link: 'live' | 'lost') {
    this.link = link;
    this.settle();
  }
}
