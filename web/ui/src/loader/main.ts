// The loader: a launcher on the partner's page, and a frame that is loaded only once it is wanted.
import type { Command, Status, ToFrame, ToHost, TokenAnswer } from './messages';
import type { SaysoBubbleElement, SaysoErrorCode, SaysoEventMap, SaysoToken } from './widget';
import { wordsFor } from './words';

/** launcher.css, put here by the build. */
declare const LAUNCHER_CSS: string;

const TAG = 'sayso-bubble';
const ICONS = { voice: 'M4 10.5v3M8 7.5v9M12 4v16M16 7.5v9M20 10.5v3', down: 'm6 9.5 6 6 6-6' };
/** A frame that has loaded and stays silent this long holds the browser's error page. */
const HELLO_MS = 2000;
const TOKEN_MS = 10_000;
/** For this long after the bubble was last open, pages load the frame unasked, so that a card can open it. */
const AWAKE_MS = 3_600_000;
const IDLE: Status = { call: false, pending: 0 };

const script = (document.currentScript as HTMLScriptElement).src;
const server = new URL(script).origin;

/** Reads or writes the page's storage, which throws where the browser blocks it. */
function stored(area: 'localStorage' | 'sessionStorage', key: string, value?: number): string {
  try {
    if (value !== undefined) window[area].setItem(key, `${value}`);
    return window[area].getItem(key) ?? '';
  } catch {
    return '';
  }
}

class SaysoBubble extends HTMLElement implements SaysoBubbleElement {
  static observedAttributes = 'site assistant theme position language context label token-url preload hidden'.split(
    ' ',
  );

  #box = document.createElement('div');
  #launcher = document.createElement('button');
  #icon: SVGPathElement;
  #note = document.createElement('p');
  #frame?: HTMLIFrameElement;
  #link: 'loading' | 'live' | 'failed' = 'loading';
  #queue: Command[] = [];
  #listening?: AbortController;
  #open = false;
  #fresh = false;
  #status = IDLE;
  #token?: SaysoToken;
  #titleCue = '';

  constructor() {
    super();
    // Elements and a constructed sheet, since markup and <style> would need a looser policy.
    const root = this.attachShadow({ mode: 'open' });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(LAUNCHER_CSS);
    root.adoptedStyleSheets = [sheet];
    const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
    svg.setAttribute('viewBox', '0 0 24 24');
    svg.ariaHidden = 'true';
    this.#icon = svg.appendChild(document.createElementNS('http://www.w3.org/2000/svg', 'path'));
    this.#launcher.append(svg);
    this.#launcher.addEventListener('click', () => (this.#open ? this.close() : this.open()));
    this.#box.addEventListener('keydown', ({ key }) => key === 'Escape' && this.close());
    this.#box.popover = 'manual';
    this.#note.role = 'status';
    this.#note.dir = 'auto';
    this.#box.append(this.#launcher, this.#note);
    root.append(this.#box);
  }

  get isOpen() {
    return this.#open;
  }

  open() {
    this.#command({ type: 'focus' });
  }

  close() {
    const focused = this.shadowRoot!.activeElement;
    this.#setOpen(false);
    if (focused) this.#launcher.focus();
  }

  send(text: string) {
    this.#command({ type: 'send', text: String(text) });
  }

  startCall() {
    this.#command({ type: 'startCall' });
  }

  endCall() {
    if (this.#frame) this.#post({ type: 'endCall' });
  }

  identify(token: SaysoToken) {
    this.#token = token;
    if (this.#link === 'live') this.#post({ type: 'identify' });
  }

  reset() {
    stored('sessionStorage', this.#key, Date.now());
    stored('localStorage', this.#key, 0);
    this.#token = undefined;
    this.#fresh = true;
    this.close();
    this.#unload();
  }

  connectedCallback() {
    const options = { signal: (this.#listening = new AbortController()).signal };
    addEventListener('message', this.#receive, options);
    addEventListener(
      'storage',
      ({ key, newValue }) => key === this.#key && (newValue === '0' ? this.reset() : this.#wake()),
      options,
    );
    addEventListener('load', this.#wake, options);
    document.addEventListener('visibilitychange', this.#draw, options);
    // Where the frame fills the screen, the focus must not go on unseen behind it.
    document.addEventListener(
      'focusin',
      () => !this.shadowRoot!.activeElement && this.#frame?.offsetHeight === innerHeight && this.#setOpen(false),
      options,
    );
    this.#box.showPopover();
    this.#draw();
    this.#wake();
  }

  disconnectedCallback() {
    this.#listening?.abort();
    this.#unload();
    this.#setOpen(false);
  }

  attributeChangedCallback(name: string, before: string | null, after: string | null) {
    if (before === after || !this.#listening) return;
    if (name === 'site') this.#unload();
    if (name === 'hidden' && after !== null) this.endCall(); // nothing would show that the microphone is on
    if (name === 'token-url' && this.#link === 'live') this.#post({ type: 'identify' });
    this.#update();
    this.#wake();
  }

  get #key() {
    return `sayso.${this.getAttribute('site')}`;
  }

  get #language() {
    return this.getAttribute('language') || document.documentElement.lang || navigator.language;
  }

  #wake = () => {
    const wanted = this.hasAttribute('preload') || Date.now() - +stored('localStorage', this.#key) < AWAKE_MS;
    if (this.#open || (wanted && document.readyState === 'complete')) this.#load();
  };

  #load() {
    if (this.#frame || !this.isConnected) return;
    const frame = (this.#frame = document.createElement('iframe'));
    frame.allow = 'microphone; autoplay';
    frame.src = new URL(`embed/${encodeURIComponent(this.getAttribute('site') ?? '')}`, script).href;
    const giveUp = () => {
      if (frame !== this.#frame || this.#link === 'live') return;
      this.#link = 'failed';
      this.#draw();
      this.#fail('unavailable', `${frame.src} did not load. Check the site's id, and that it lists ${origin}.`);
    };
    frame.addEventListener('load', () => setTimeout(giveUp, HELLO_MS));
    this.#box.append(frame);
    this.#draw();
  }

  #unload() {
    this.#frame?.remove();
    this.#frame = undefined;
    this.#link = 'loading';
    this.#queue = [];
    this.#setStatus(IDLE);
  }

  #command(command: Command) {
    if (this.#link === 'failed') this.#unload();
    this.#setOpen(true);
    this.#post(command);
  }

  #post(message: ToFrame) {
    if (this.#link !== 'live') return void this.#queue.push(message as Command);
    if (message.type === 'focus') this.#frame!.focus();
    this.#frame!.contentWindow!.postMessage(message, server);
  }

  #setOpen(open: boolean) {
    if (open === this.#open) return;
    this.#open = open;
    if (open) {
      stored('localStorage', this.#key, Date.now());
      this.#load();
    }
    this.#update();
    this.#emit(open ? 'sayso-open' : 'sayso-close', null);
  }

  #setStatus(status: Status) {
    const before = this.#status;
    this.#status = status;
    this.#draw();
    if (status.call !== before.call) this.#emit(status.call ? 'sayso-call-start' : 'sayso-call-end', null);
    if (status.pending !== before.pending) this.#emit('sayso-approval', { pending: status.pending });
  }

  #receive = async ({ source, origin, data }: MessageEvent<ToHost>) => {
    const frame = this.#frame;
    if (origin !== server || !frame || source !== frame.contentWindow) return;
    switch (data.type) {
      case 'hello':
        this.#link = 'live';
        this.#update();
        return this.#queue.splice(0).forEach((command) => this.#post(command));
      case 'token': {
        const answer = await this.#findToken().catch((error): TokenAnswer => ({ failure: String(error) }));
        return frame === this.#frame && this.#post({ type: 'token', id: data.id, ...answer });
      }
      case 'ready':
        return this.#emit('sayso-ready', null);
      case 'show':
        return this.#setOpen(true);
      case 'close':
        return this.close();
      case 'status':
        return this.#setStatus(data.status);
      case 'error':
        return this.#fail(data.code, data.message);
    }
  };

  async #findToken(): Promise<TokenAnswer> {
    const token = this.#token;
    if (token !== undefined) return { jwt: typeof token === 'function' ? await token() : token };
    const url = this.getAttribute('token-url');
    if (!url) return {};
    const response = await fetch(url, {
      mode: 'same-origin',
      cache: 'no-store',
      redirect: 'manual',
      signal: AbortSignal.timeout(TOKEN_MS),
    });
    if (response.status === 401 || response.status === 403 || response.type === 'opaqueredirect') return {};
    return response.ok ? { jwt: await response.text() } : { failure: `token-url answered ${response.status}` };
  }

  #update() {
    this.#draw();
    if (this.#link !== 'live') return;
    this.#post({
      type: 'settings',
      settings: {
        assistant: this.getAttribute('assistant'),
        theme: this.getAttribute('theme'),
        language: this.#language,
        context: this.getAttribute('context'),
        open: this.#open,
        visit: stored('sessionStorage', this.#key),
        fresh: this.#fresh,
      },
    });
  }

  #draw = () => {
    const [name, approval, inCall, unavailable] = wordsFor(this.#language);
    const { call, pending } = this.#status;
    const open = this.#open;
    const classes = {
      shown: open && this.#link === 'live',
      busy: open && this.#link === 'loading',
      left: this.getAttribute('position') === 'bottom-left',
      call: call && !open,
      card: pending > 0 && !open,
    };
    for (const [flag, on] of Object.entries(classes)) this.#box.classList.toggle(flag, on);
    this.#icon.setAttribute('d', open && !classes.busy ? ICONS.down : ICONS.voice);
    this.#launcher.ariaLabel = this.getAttribute('label') || name;
    this.#launcher.ariaExpanded = `${open}`;
    if (this.#frame) this.#frame.title = this.#launcher.ariaLabel;
    const note = open && this.#link === 'failed' ? unavailable : pending ? approval : classes.call ? inCall : '';
    if (note !== this.#note.textContent) this.#note.textContent = note;

    const cue = pending && document.hidden ? `${approval} · ` : '';
    if (cue !== this.#titleCue) document.title = cue + document.title.replace(this.#titleCue, '');
    this.#titleCue = cue;
  };

  #fail(code: SaysoErrorCode, message: string) {
    console.warn(`${TAG}: ${message}`);
    this.#emit('sayso-error', { code, message });
  }

  #emit<Name extends keyof SaysoEventMap>(name: Name, detail: SaysoEventMap[Name]['detail']) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }));
  }
}

if (!customElements.get(TAG)) customElements.define(TAG, SaysoBubble);
