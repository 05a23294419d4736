import type { Api } from '../protocol/api';
import { ServerClock } from '../protocol/clock';
import { EventStream } from '../protocol/stream';
import type { Activity, Approval, Grant, ServerEvent } from '../protocol/types';
import { Transcript } from './transcript';
import { Work } from './work';

export interface ConversationListener {
  changed(): void;
  /** The learner has said something, which may have given the thread its title. */
  spoke(): void;
  error(message: string): void;
}

/** The live picture of one thread (none, before the first word) and of the learner's cards everywhere. */
export class Conversation {
  readonly transcript = new Transcript();
  readonly work = new Work();
  /** The ids of the cards that are drawn under their activities. */
  readonly placed = new Set<string>();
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
    /** Handed on from thread to thread, as the cards are. */
    readonly drafts = new Map<string, Map<string, unknown>>(),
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
        if (event.type === 'activity') this.work.setActivity(event.activity);
        if (event.type === 'plan') this.work.setPlan(event.plan);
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
    if (own && approval.activity_id) this.work.approvals.set(approval.id, approval);
    else if (own) this.transcript.setApproval(approval);
    if (approval.state !== 'pending') this.drafts.delete(approval.id);
    if (approval.state === 'pending' || (!own && this.shown.has(approval.id))) this.shown.set(approval.id, approval);
    else this.shown.delete(approval.id);
    if (own && approval.decision === 'approve_for_conversation' && this.link === 'live') this.refreshGrants();
    this.listener.changed();
  }

  /** Notes that a card is drawn under its activity, until the returned function is called. */
  place(id: string) {
    this.placed.add(id);
    this.listener.changed();
    return () => {
      this.placed.delete(id);
      this.listener.changed();
    };
  }

  /** What has been typed into a question's fields. It lasts until the question ends, wherever its card is drawn. */
  draftsOf<Draft>({ id }: Approval) {
    if (!this.drafts.has(id)) this.drafts.set(id, new Map());
    return this.drafts.get(id) as Map<string, Draft>;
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
