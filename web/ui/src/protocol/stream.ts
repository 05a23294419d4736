import type { Api } from './api';
import { type ServerEvent, SILENCE_MS } from './types';

/** How long a WebSocket may take to open. Some proxies neither pass nor refuse one. */
const OPEN_MS = 4000;
const RETRY_MS = { first: 250, longest: 4000 };

export interface StreamListener {
  event(event: ServerEvent): void;
  /** The connection is gone. The next `ready` event says that it is back and has caught up. */
  lost(): void;
}

/** Follows the learner's approvals and one thread, reconnecting and catching up until it is closed. */
export class EventStream {
  private seq = 0;
  private revision?: number;
  private caughtUp = false;
  private closed = false;
  private connection = new AbortController();
  private watchdog?: number;

  constructor(
    private readonly api: Api,
    private readonly thread: string | undefined,
    private readonly listener: StreamListener,
  ) {
    void this.run();
  }

  close() {
    this.closed = true;
    this.connection.abort();
  }

  private async run() {
    for (let wait = RETRY_MS.first; !this.closed; wait = Math.min(wait * 2, RETRY_MS.longest)) {
      const worked = (await this.connect(this.overSocket, OPEN_MS)) || (await this.connect(this.overFetch, SILENCE_MS));
      if (this.closed) return;
      if (worked) wait = RETRY_MS.first;
      this.listener.lost();
      await new Promise((resolve) => setTimeout(resolve, wait * (1 + Math.random() / 2)));
    }
  }

  /** Holds one connection until it ends, and tells whether it ever caught up. */
  private async connect(transport: (path: string, signal: AbortSignal) => Promise<void>, patience: number) {
    if (this.closed) return false;
    const query = new URLSearchParams({ page: this.api.page, batch: '1' });
    if (this.thread) query.set('thread', this.thread);
    if (this.seq) query.set('after', String(this.seq));
    if (this.revision !== undefined) query.set('revision', String(this.revision));

    this.caughtUp = false;
    this.connection = new AbortController();
    this.expectWithin(patience);
    await transport(`events?${query}`, this.connection.signal).catch(() => {}); // every ending is met by a retry
    this.connection.abort();
    clearTimeout(this.watchdog);
    return this.caughtUp;
  }

  private overSocket = (path: string, signal: AbortSignal) =>
    new Promise<void>((resolve) => {
      const socket = this.api.socket(path);
      socket.addEventListener('message', ({ data }) => this.receive(data), { signal });
      socket.addEventListener('close', () => resolve());
      signal.addEventListener('abort', () => {
        socket.close(1000);
        resolve();
      });
    });

  // EventSource cannot send an Authorization header.
  private overFetch = async (path: string, signal: AbortSignal) => {
    const { body } = await this.api.fetch(path, { signal });
    const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      const lines = chunk.value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      for (const line of lines) if (line.startsWith('data:')) this.receive(line.slice(5));
    }
  };

  private receive(json: string) {
    this.expectWithin(SILENCE_MS);
    const sent: ServerEvent | { type: 'batch'; events: ServerEvent[] } = JSON.parse(json);
    for (const event of sent.type === 'batch' ? sent.events : [sent]) this.deliver(event);
  }

  private deliver(event: ServerEvent) {
    this.seq = Math.max(this.seq, event.seq ?? 0);
    // Revisions count only from `ready`: a catch-up that is cut short must be asked for again in full.
    if (event.type === 'ready') {
      this.caughtUp = true;
      this.revision = event.revision ?? 0;
    } else if (this.caughtUp && 'approval' in event) {
      this.revision = Math.max(this.revision ?? 0, event.approval.revision);
    }
    this.listener.event(event);
  }

  private expectWithin(ms: number) {
    clearTimeout(this.watchdog);
    this.watchdog = setTimeout(() => this.connection.abort(), ms);
  }
}
