// How the console words a call's timeline.

import { capital } from '../api/client';
import type { CallMark, CallSummary } from '../api/schema';
import type { Tone } from '../parts/Note';

export const transports: Record<string, string> = { webrtc: 'WebRTC', websocket: 'WebSocket' };

type Wording = Record<string, [string, Tone]>;

const endings: Wording = {
  '': ['Live', 'good'],
  hangup: ['Hung up', 'plain'],
  dropped: ['Connection lost', 'ask'],
  replaced: ['Replaced by another call', 'plain'],
  idle: ['Silent too long', 'plain'],
  too_long: ['Length limit', 'ask'],
  cap_reached: ['Cap reached', 'ask'],
  shutdown: ['Server shut down', 'ask'],
  provider_failed: ['Provider failed', 'bad'],
  error: ['Server error', 'bad'],
  node_lost: ['Server lost', 'bad'],
};

const outcomes: Wording = {
  succeeded: ['Succeeded', 'good'],
  approved: ['Approved', 'good'],
  failed: ['Failed', 'bad'],
  unknown: ['No answer came', 'bad'],
  expired: ['Timed out', 'ask'],
};

const plainly = (code: string) => capital(code.replaceAll('_', ' '));
const word = (wording: Wording, code = '') => wording[code] ?? ([plainly(code), 'plain'] as [string, Tone]);

export const ending = (call: CallSummary) => word(endings, call.reason);

export function outcome({ kind, outcome: code = '', frames = 0 }: CallMark): [string, Tone] {
  if (kind === 'loss') return [`${frames.toLocaleString()} ${frames === 1 ? 'frame' : 'frames'}`, 'bad'];
  return kind === 'failure' ? [plainly(code), 'bad'] : word(outcomes, code);
}

export function title({ kind, name = '' }: CallMark) {
  return {
    transport: transports[name] ?? name,
    provider: name,
    failure: `${name} failed`,
    loss: 'Lost audio',
    turn: `Delay after ${name}`,
    approval: `Approval of ${name}`,
    question: `Question from ${name}`,
    secret: `Secure prompt from ${name}`,
    tool: name,
  }[kind];
}

export function span(ms?: number) {
  if (ms === undefined) return '–';
  if (ms < 1000) return `${ms} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** A moment of the call, as 1:05 or 1:05.3. */
export function clock(ms: number, decimals = 0) {
  const seconds = Math.floor(ms / 100) / 10;
  return `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(decimals).padStart(decimals ? 4 : 2, '0')}`;
}

/** The share of the caller's audio that never arrived. */
export function loss({ frames_received: received, frames_concealed: lost }: CallSummary) {
  if (received + lost === 0) return '–';
  const percent = (100 * lost) / (received + lost);
  return lost > 0 && percent < 0.1 ? '< 0.1%' : `${Number(percent.toFixed(1))}%`;
}
