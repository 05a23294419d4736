// All that passes between the loader and the frame. Nothing here can name a card.
import type { SaysoErrorCode } from './widget';

export interface Settings {
  assistant: string | null;
  theme: string | null;
  language: string;
  context: string | null;
  open: boolean;
  /** Changes with each reset, after which an earlier visitor's token is not used. */
  visit: string;
  /** The page has been reset, so the next conversation is a new one. */
  fresh: boolean;
}

export interface TokenAnswer {
  jwt?: string | null;
  /** The page could not find out who the learner is. */
  failure?: string;
}

export type Command = { type: 'send'; text: string } | { type: 'startCall' | 'endCall' | 'identify' | 'focus' };

export type ToFrame =
  Command | { type: 'settings'; settings: Settings } | ({ type: 'token'; id: number } & TokenAnswer);

export interface Status {
  call: boolean;
  pending: number;
}

export type ToHost =
  | { type: 'hello' | 'ready' | 'show' | 'close' }
  | { type: 'token'; id: number }
  | { type: 'status'; status: Status }
  | { type: 'error'; code: SaysoErrorCode; message: string };
