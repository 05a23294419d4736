import type { ToFrame, ToHost, TokenAnswer } from '../loader/messages';

/** Longer than the loader waits for `token-url`; a page's own callback may never answer. */
const TOKEN_MS = 15_000;

/** The page around the frame. It is heard and told only while it is the parent, at one of the site's origins. */
export class Host {
  private origin?: string;
  private asked = 0;
  private readonly waiting = new Map<number, (answer: TokenAnswer) => void>();

  /** `trusts` settles once the site's origins are known; messages wait for it, in order. */
  constructor(trusts: (origin: string) => Promise<boolean>, receive: (message: ToFrame) => void) {
    addEventListener('message', async ({ source, origin, data }: MessageEvent<ToFrame | null>) => {
      if (source !== parent || !(await trusts(origin)) || typeof data?.type !== 'string') return;
      this.origin = origin;
      if (data.type === 'token') this.waiting.get(data.id)?.(data);
      else receive(data);
    });
    // The one message that is sent before the parent's origin is known says nothing.
    parent.postMessage({ type: 'hello' } satisfies ToHost, '*');
  }

  tell(message: ToHost) {
    if (this.origin) parent.postMessage(message, this.origin);
  }

  token(): Promise<TokenAnswer> {
    const id = ++this.asked;
    return new Promise<TokenAnswer>((resolve) => {
      this.waiting.set(id, resolve);
      setTimeout(resolve, TOKEN_MS, { failure: 'the page did not answer with a token in time' });
      this.tell({ type: 'token', id });
    }).finally(() => this.waiting.delete(id));
  }
}
