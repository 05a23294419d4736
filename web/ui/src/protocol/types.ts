// The objects and events of docs/protocol.md.

import type { Schema } from '../questions/form';

export interface Me {
  workspace: string;
  user: string;
  role: 'owner' | 'admin' | 'learner' | 'anonymous';
  email?: string;
  name?: string;
}

export interface Assistant {
  name: string;
  title: string;
  language: string;
  voice?: { provider: string; video: boolean; commands_only: boolean };
  text?: { provider: string; commands_only: boolean };
  commands?: string[];
}

export interface Thread {
  id: string;
  assistant: string;
  title: string;
  created_at: string;
}

export interface CallInfo {
  id: string;
  assistant: string;
  thread_id: string;
  provider: string;
  video: boolean;
  transport?: '' | 'webrtc' | 'websocket';
  muted: boolean;
  /** If its node stops, another can continue it. */
  movable?: boolean;
  /** Only in the answer that makes the call. */
  ice_servers?: RTCIceServer[];
}

export interface Message {
  id: string;
  role: 'user' | 'assistant' | 'notice';
  text: string;
  final: boolean;
  interrupted?: boolean;
}

export interface Step {
  id: string;
  connector: string;
  tool: string;
  arguments?: Record<string, unknown>;
  status: 'waiting' | 'running' | 'succeeded' | 'failed' | 'unknown';
  result?: string;
}

export type Decision = 'approve' | 'approve_for_conversation' | 'deny';

export interface Approval {
  id: string;
  state: 'pending' | 'approved' | 'denied' | 'expired' | 'cancelled';
  run: 'not_run' | 'running' | 'succeeded' | 'failed' | 'unknown';
  connector: string;
  tool: string;
  description?: string;
  arguments_json: string;
  thread_id?: string;
  call_id?: string;
  activity_id?: string;
  requester?: string;
  /** Absent on a tool's card. */
  kind?: 'question' | 'secret';
  question?: { message: string; schema?: Schema; host?: string };
  can_grant: boolean;
  created_at: string;
  expires_at: string;
  window_ms: number;
  extensions_left: number;
  revision: number;
  decision?: Decision;
  reason?: string;
  result?: string;
}

/** A task that was handed to an agent. */
export interface AgentActivity {
  id: string;
  step_id?: string;
  parent_id?: string;
  plan_id?: string;
  assistant: string;
  title: string;
  task: string;
  status: 'running' | 'waiting' | 'succeeded' | 'failed' | 'stopped';
  result?: string;
  steps: Step[] | null;
}

export interface Plan {
  id: string;
  step_id: string;
  title: string;
  status: 'proposed' | 'running' | 'succeeded' | 'failed' | 'stopped' | 'dismissed';
  steps: PlanStep[];
}

export interface PlanStep {
  id: string;
  title: string;
  task: string;
  assistant: string;
  depends_on?: string[] | null;
  status: AgentActivity['status'] | 'queued' | 'blocked';
  activity_id?: string;
  result?: string;
}

export interface Grant {
  id: string;
  connector: string;
  tool: string;
}

export type Activity = 'idle' | 'listening' | 'thinking' | 'speaking' | 'waiting';

export type EndReason =
  | 'hangup'
  | 'dropped'
  | 'replaced'
  | 'idle'
  | 'too_long'
  | 'cap_reached'
  | 'shutdown'
  | 'ended_by_admin'
  | 'provider_failed'
  | 'continued_in_text'
  | 'error';

export type ServerEvent = { thread_id?: string; seq?: number } & (
  | { type: 'transcript'; message: Message }
  | { type: 'transcript.delta'; message: Message; index?: number }
  | { type: 'tool.waiting' | 'tool.started' | 'tool.finished'; step: Step }
  | { type: 'approval.requested' | 'approval.updated' | 'approval.reminder'; approval: Approval }
  | { type: 'activity'; activity: AgentActivity }
  | { type: 'plan'; plan: Plan }
  | { type: 'state'; state: Activity }
  | { type: 'error'; error: { code: string; message: string } }
  | { type: 'heartbeat'; now: string }
  | { type: 'ready'; now: string; revision?: number; state: Activity }
  | { type: 'webrtc.answer'; sdp: string }
  | { type: 'call.started' | 'call.resumed'; call: CallInfo; now: string }
  | { type: 'call.updated'; call: CallInfo }
  | { type: 'audio.flush' | 'mic.paused' | 'mic.resumed' }
  | { type: 'call.ended'; reason: EndReason; message?: string; move?: boolean }
);

export type AudioFormat = { codec: 'opus' } | { codec: 'pcm'; rate: number };

export type ClientMessage =
  | { type: 'webrtc.offer'; sdp: string }
  | ({ type: 'audio.start' } & AudioFormat)
  | { type: 'mute'; muted: boolean }
  | { type: 'text'; text: string }
  | { type: 'interrupt' | 'hangup' };

/** A connection that has carried nothing, not even a heartbeat, for this long is lost. */
export const SILENCE_MS = 15_000;
