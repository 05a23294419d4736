import { Call, type CallEnd } from '../call/call';
import { Api, Refusal, refusedWith } from '../protocol/api';
import type { Approval, Assistant, Decision, Grant, Me, Thread } from '../protocol/types';
import { strings } from '../strings';
import { Conversation } from './conversation';

export interface Notice {
  title?: string;
  text: string;
  /** A call could not go on, so the text box should take the focus. */
  typeInstead?: boolean;
  /** The page around this one is at fault, so a tab of its own would work. */
  newTab?: boolean;
}

export interface SessionListener {
  changed(): void;
  threadOpened(thread?: string): void;
  /** The token is of no more use. */
  signedOut(): void;
}

/** Everything that a signed-in page knows and can do. Views read its fields and call its methods. */
export class Session {
  phase: 'loading' | 'ready' | 'unreachable' | 'expired' | 'signed_out' = 'loading';
  me?: Me;
  assistants: Assistant[] = [];
  assistant?: Assistant;
  threads: Thread[] = [];
  olderThreads?: string;
  conversation!: Conversation;
  call?: Call;
  notice?: Notice;
  /** The id of the microphone that calls use, if not the default. */
  microphone?: string;

  readonly api: Api;

  constructor(
    server: URL,
    token: string,
    private readonly listener: SessionListener,
  ) {
    this.api = new Api(server, token, () => this.signOut('expired'));
  }

  /** The avatar's picture, in a call that has one. */
  get video(): MediaStream | undefined {
    return this.call?.status.info?.video ? this.call.status.video : undefined;
  }

  /** Opens the linked thread, or else the latest with the assistant named in `resume`. */
  async load(linked?: string, resume?: string) {
    try {
      const [me, { assistants }] = await Promise.all([this.api.me(), this.api.assistants(), this.loadThreads()]);
      const thread = linked
        ? await this.findThread(linked)
        : this.threads.find(({ assistant }) => assistant === resume);
      this.set({ me, assistants, assistant: assistants[0] });
      this.open(thread);
      this.set({ phase: 'ready' });
    } catch (error) {
      if (!refusedWith(error, 401)) this.set({ phase: 'unreachable' });
    }
  }

  /** Shows a thread, or with none the start of a new one. */
  open(thread?: Thread) {
    const assistant = this.assistants.find(({ name }) => name === thread?.assistant);
    this.follow(thread?.id);
    this.set({ notice: undefined, assistant: thread ? assistant : (this.assistant ?? this.assistants[0]) });
  }

  choose(assistant: Assistant) {
    if (this.conversation.thread) this.follow(undefined);
    this.set({ assistant, notice: undefined });
  }

  showOlderThreads = () => this.attempt(() => this.loadThreads(this.olderThreads));

  /** Fetches what other tabs may have changed without an event. */
  refresh() {
    if (this.phase !== 'ready') return;
    this.refreshThreads();
    this.conversation.refreshGrants();
    const { thread } = this.conversation;
    if (thread) this.api.thread(thread).catch((error) => refusedWith(error, 404) && this.forget(thread));
  }

  /** Tells whether the message was accepted. */
  send = (text: string) =>
    this.attempt(async () => {
      this.dismissNotice();
      if (this.call) {
        if (!this.call.type(text)) throw new Error('the call is not connected');
        return;
      }
      let { thread } = this.conversation;
      if (!thread) {
        const shown = this.conversation;
        thread = (await this.api.createThread(this.assistant!.name)).id;
        if (shown === this.conversation) this.follow(thread);
      }
      await this.conversation.settled; // or the reply's first words would pass unseen
      await this.api.send(thread, text);
    });

  stop = () => this.attempt(() => (this.call ? this.call.interrupt() : this.api.stop(this.conversation.thread!)));

  startCall = () => {
    if (this.call) return;
    const call = new Call(this.api, {
      changed: () => this.listener.changed(),
      created: ({ thread_id }) => thread_id !== this.conversation.thread && this.follow(thread_id),
      // The transcript comes on the event stream. Cards come both ways, so that one broken socket hides none.
      event: (event) =>
        !['message', 'step', 'activity', 'plan'].some((part) => part in event) && this.conversation.apply(event),
      ended: (end) => this.set({ call: undefined, notice: explain(end) }),
    });
    this.set({ call, notice: undefined });
    void call.start(this.assistant!.name, this.conversation.thread, this.microphone);
  };

  chooseMicrophone(microphone?: string) {
    if (microphone === this.microphone) return;
    this.set({ microphone });
    void this.call?.chooseMicrophone(microphone);
  }

  deleteThread = (id: string) =>
    this.attempt(async () => {
      if (id === this.conversation.thread) this.call?.hangUp();
      await this.api.fetch(`threads/${id}`, { method: 'DELETE' });
      this.forget(id);
    });

  decide = (approval: Approval, decision: Decision) => this.answer(approval, this.api.decide(approval.id, decision));
  extend = (approval: Approval) => this.answer(approval, this.api.extend(approval.id));

  revoke = (grant: Grant) =>
    this.attempt(() => this.api.revoke(grant.id).finally(() => this.conversation.refreshGrants()));

  dismissNotice = () => this.set({ notice: undefined });

  /** The page is going away: its call ends, and so do the replies that it asked for. */
  leave() {
    this.call?.hangUp();
    this.conversation?.close();
    if (this.phase === 'ready') this.api.leave().catch(() => {}); // the server also notices, 10 s later
  }

  signOut(phase: 'expired' | 'signed_out' = 'signed_out') {
    if (this.phase === 'expired' || this.phase === 'signed_out') return;
    this.leave();
    this.set({ phase });
    this.listener.signedOut();
  }

  private follow(thread?: string) {
    this.conversation?.close();
    this.conversation = new Conversation(
      this.api,
      thread,
      {
        changed: () => this.listener.changed(),
        spoke: () => !this.threads.find(({ id }) => id === thread)?.title && this.refreshThreads(),
        // What ends a call is told on both sockets, and the call's own telling has a title.
        error: (text) => text !== this.notice?.text && this.set({ notice: { text } }),
      },
      this.conversation?.drafts,
    );
    this.listener.threadOpened(thread);
    this.listener.changed();
    void this.conversation.settled.then(() => thread && this.refreshThreads());
  }

  private forget(thread: string) {
    this.set({ threads: this.threads.filter(({ id }) => id !== thread) });
    if (thread === this.conversation.thread) this.open();
  }

  private findThread(id: string): Promise<Thread | undefined> {
    return this.api.thread(id).catch((error) => {
      if (!(error instanceof Refusal) || error.status === 401 || error.status >= 500) throw error;
      return undefined; // gone, or someone else's
    });
  }

  private async loadThreads(before?: string) {
    const page = await this.api.threads(before);
    // The newest page replaces what it covers, so that a thread deleted elsewhere goes.
    const kept = this.threads.filter(({ id }) => before || (page.next && id < page.threads.at(-1)!.id));
    const byId = new Map([...kept, ...page.threads].map((thread) => [thread.id, thread]));
    const threads = [...byId.values()].toSorted((a, b) => (a.id < b.id ? 1 : -1));
    if (threads.at(-1)?.id === page.threads.at(-1)?.id || before) this.olderThreads = page.next;
    this.set({ threads });
  }

  private refreshThreads() {
    this.loadThreads().catch(() => {}); // a stale list is not worth an alarm
  }

  /** A card that had already ended is no error: it shows how it ended. */
  answer(approval: Approval, request: Promise<Approval>) {
    return this.attempt(async () => {
      const latest = await request.catch((error) => {
        if (!refusedWith(error, 409)) throw error;
        return this.api.approval(approval.id);
      });
      this.conversation.learn(latest);
    });
  }

  /** Runs an action, shows a notice if it fails, and tells whether it worked. */
  async attempt(action: () => unknown): Promise<boolean> {
    try {
      await action();
      return true;
    } catch (error) {
      this.set({ notice: { text: error instanceof Refusal ? error.message : strings.notSent } });
      return false;
    }
  }

  private set(change: Partial<Session>) {
    Object.assign(this, change);
    this.listener.changed();
  }
}

function explain({ reason, message }: CallEnd): Notice | undefined {
  if (reason === 'hangup') return undefined;
  const { title, text } = strings.callEnded[reason] ?? strings.callEnded.dropped;
  return { title, text: message || text, typeInstead: true, newTab: reason === 'mic_site_blocked' };
}
