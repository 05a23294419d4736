import type { Api } from './api';
import { type ClientMessage, type ServerEvent, SILENCE_MS } from './types';

const RETRY_MS = 400;
const OPEN_MS = 3000;
/** About a second of PCM. Speech older than that is worth less than catching up. */
const MAX_BACKLOG_BYTES = 48_000;
/** Codes 1000 and 1001 hang up; any other leaves the call open for resuming. */
const CLOSE_WITHOUT_HANGING_UP = 4000;

export interface CallSocketListener {
  opened(): void;
  event(event: ServerEvent): void;
  audio(frame: ArrayBuffer): void;
  dropped(): void;
}

/** A call's WebSocket, reopened whenever it drops until it is closed. */
export class CallSocket {
  private socket!: WebSocket;
  private listening!: AbortController;
  private timer?: number;

  constructor(
    private readonly api: Api,
    private readonly call: string,
    private readonly listener: CallSocketListener,
  ) {
    this.open();
  }

  /** Tells whether the message went out. Nothing is queued for a later socket. */
  send(message: ClientMessage): boolean {
    const open = this.socket.readyState === WebSocket.OPEN;
    if (open) this.socket.send(JSON.stringify(message));
    return open;
  }

  sendAudio(frame: ArrayBuffer) {
    const { readyState, bufferedAmount } = this.socket;
    if (readyState === WebSocket.OPEN && bufferedAmount < MAX_BACKLOG_BYTES) this.socket.send(frame);
  }

  close() {
    clearTimeout(this.timer);
    this.listening.abort();
    this.socket.close(CLOSE_WITHOUT_HANGING_UP);
  }

  private open = () => {
    const { signal } = (this.listening = new AbortController());
    this.socket = this.api.socket(`calls/${this.call}/socket?moves=1`);
    this.socket.addEventListener('open', this.opened, { signal });
    this.socket.addEventListener('message', this.receive, { signal });
    this.socket.addEventListener('close', this.drop, { signal });
    this.after(OPEN_MS, this.drop);
  };

  private opened = () => {
    this.after(SILENCE_MS, this.drop);
    this.listener.opened();
  };

  private receive = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    this.after(SILENCE_MS, this.drop);
    if (typeof data === 'string') this.listener.event(JSON.parse(data));
    else this.listener.audio(data);
  };

  private drop = () => {
    this.close();
    this.after(RETRY_MS, this.open);
    this.listener.dropped();
  };

  private after(ms: number, action: () => void) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }
}
