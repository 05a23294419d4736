import type { Approval, Assistant, CallInfo, Decision, Grant, Me, Message, Thread } from './types';

/** A node that is stopping has done nothing, and the next try may reach another. */
const STOPPING = { type: 'urn:sayso:stopping', tries: 10, apartMs: 100 };

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A request that the server answered with a problem document. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
    /** What is wrong with each field, if that is the trouble. */
    readonly errors: { location?: string; message: string }[] = [],
  ) {
    super(detail);
  }
}

export const refusedWith = (error: unknown, status: number) => error instanceof Refusal && error.status === status;

/** The HTTP routes, as one learner on one page. */
export class Api {
  /** Ties text replies to this page, so that the server ends them when it goes. */
  readonly page = crypto.getRandomValues(new Uint32Array(4)).join('-');
  /** What the learner is looking at. It goes with each message and call. */
  context?: string;

  constructor(
    private readonly base: URL,
    /** May be replaced by a newer one for the same learner. */
    public token: string,
    private readonly onUnauthorized: () => void,
  ) {}

  me = () => this.json<Me>('GET', 'me');
  assistants = () => this.json<{ assistants: Assistant[] }>('GET', 'assistants');
  threads = (before?: string) =>
    this.json<{ threads: Thread[]; next?: string }>('GET', before ? `threads?before=${before}` : 'threads');
  thread = (id: string) => this.json<Thread>('GET', `threads/${encodeURIComponent(id)}`);
  createThread = (assistant: string) => this.json<Thread>('POST', 'threads', { assistant });
  send = (thread: string, text: string) =>
    this.json<Message>('POST', `threads/${thread}/messages`, { text, page: this.page, context: this.context });
  stop = (thread: string) => this.fetch(`threads/${thread}/stop`, { method: 'POST' });
  createCall = (assistant: string, thread?: string, continues?: string, signal?: AbortSignal) =>
    this.json<CallInfo>(
      'POST',
      'calls',
      { assistant, thread_id: thread, continues, page: this.page, context: this.context },
      signal,
    );
  continueInText = (call: string) => this.fetch(`calls/${call}/continue-in-text`, { method: 'POST' });
  approval = (id: string) => this.json<Approval>('GET', `approvals/${id}`);
  /** A stalled request must not lock the card. Deciding again is safe: the first decision wins. */
  decide = (id: string, decision: Decision) =>
    this.json<Approval>('POST', `approvals/${id}/decision`, { decision }, AbortSignal.timeout(8000));
  extend = (id: string) => this.json<Approval>('POST', `approvals/${id}/extend`);
  grants = (thread: string) => this.json<{ grants: Grant[] }>('GET', `grants?thread_id=${thread}`);
  revoke = (grant: string) => this.fetch(`grants/${grant}`, { method: 'DELETE' });

  // These two must outlive the page that sends them.
  hangUp = (call: string) => this.fetch(`calls/${call}`, { method: 'DELETE', keepalive: true });
  leave = () => this.fetch(`pages/${this.page}`, { method: 'DELETE', keepalive: true });

  socket(path: string): WebSocket {
    const socket = new WebSocket(this.url(path).replace(/^http/, 'ws'), ['sayso.v1', `bearer.${this.token}`]);
    socket.binaryType = 'arraybuffer';
    return socket;
  }

  async fetch(path: string, init: RequestInit, tries = STOPPING.tries): Promise<Response> {
    const headers = { Authorization: `Bearer ${this.token}`, ...(init.body && { 'Content-Type': 'application/json' }) };
    const response = await fetch(this.url(path), { ...init, headers, cache: 'no-store' });
    if (response.ok) return response;
    if (response.status === 401) this.onUnauthorized();
    const problem: { type?: string; detail?: string; title?: string; errors?: Refusal['errors'] } = await response
      .json()
      .catch(() => ({}));
    if (problem.type === STOPPING.type && tries > 1) {
      await sleep(STOPPING.apartMs);
      return this.fetch(path, init, tries - 1);
    }
    throw new Refusal(
      response.status,
      problem.detail ?? problem.title ?? `HTTP ${response.status}`,
      problem.errors ?? [],
    );
  }

  async json<T>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<T> {
    return (await this.fetch(path, { method, signal, body: body && JSON.stringify(body) })).json();
  }

  private url(path: string) {
    return new URL(`v1/${path}`, this.base).href;
  }
}
