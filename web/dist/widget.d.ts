// Types for <sayso-bubble>. The server serves this file as /widget.d.ts.

/** A JWT that your server signed, or a function that is asked for one whenever it is needed. Null: nobody is signed in. */
export type SaysoToken = string | null | (() => string | null | Promise<string | null>);

export type SaysoErrorCode =
  | 'unavailable'
  | 'unreachable'
  | 'site_off'
  | 'signed_out'
  | 'token_unavailable'
  | 'token_refused'
  | 'too_many_visitors'
  | 'no_assistant'
  | 'card_pending'
  | 'not_sent'
  | 'no_voice';

/** These bubble. None carries a token, a message's text or a tool's arguments. */
export interface SaysoEventMap {
  /** A learner or visitor has been signed in. */
  'sayso-ready': CustomEvent<null>;
  'sayso-open': CustomEvent<null>;
  'sayso-close': CustomEvent<null>;
  'sayso-call-start': CustomEvent<null>;
  'sayso-call-end': CustomEvent<null>;
  /** The number of cards that wait for the learner has changed. */
  'sayso-approval': CustomEvent<{ pending: number }>;
  'sayso-error': CustomEvent<{ code: SaysoErrorCode; message: string }>;
}

/** Every method can be called before the frame has loaded. */
export interface SaysoBubbleElement extends HTMLElement {
  readonly isOpen: boolean;
  open(): void;
  close(): void;
  /** Opens the bubble and sends a message as the learner. Refused while a card waits. */
  send(text: string): void;
  /** Opens the bubble and starts a call. */
  startCall(): void;
  endCall(): void;
  /** Says who the learner is, in place of `token-url`. */
  identify(token: SaysoToken): void;
  /** Closes the bubble, ends its call and forgets the learner. Call it when they sign out. */
  reset(): void;
}

declare global {
  interface HTMLElementTagNameMap {
    'sayso-bubble': SaysoBubbleElement;
  }
  interface GlobalEventHandlersEventMap extends SaysoEventMap {}
}
