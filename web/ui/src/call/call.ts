import { type Api, Refusal } from '../protocol/api';
import { CallSocket } from '../protocol/call-socket';
import type { Activity, CallInfo, EndReason, ServerEvent } from '../protocol/types';
import { type MicrophoneProblem, openMicrophone } from './microphone';
import { Peer } from './peer';
import { openSocketAudio, type SocketAudio } from './socket-audio';

/** The server keeps a dropped call for 10 s. Moving to text before then keeps its cards open. */
const RESTORE_MS = 7000;
const HANDOVER = { tries: 5, apartMs: 500 };
/** Push-to-talk stays open this long after the release, or the last word would be clipped. */
const TALK_TAIL_MS = 300;

export interface CallStatus {
  phase: 'microphone' | 'connecting' | 'live' | 'reconnecting';
  activity: Activity;
  info?: CallInfo;
  video?: MediaStream;
  /** The server has paused the microphone for a card. */
  paused: boolean;
  muted: boolean;
  pushToTalk: boolean;
}

export interface CallEnd {
  reason: EndReason | MicrophoneProblem | 'mic_lost' | 'audio_failed' | 'refused';
  message?: string;
}

export interface CallListener {
  changed(): void;
  created(info: CallInfo): void;
  event(event: ServerEvent): void;
  /** Called once, whatever ended the call. */
  ended(end: CallEnd): void;
}

/** One voice call, from asking for the microphone to releasing it. Create it in a click, or it may not make sound. */
export class Call {
  status: CallStatus = { phase: 'microphone', activity: 'listening', paused: false, muted: false, pushToTalk: false };

  private readonly context = new AudioContext();
  private microphone?: MediaStream;
  private socket?: CallSocket;
  private peer?: Peer;
  private socketAudio?: SocketAudio;
  private restoring?: number;
  private talkTail?: number;
  private over = false;

  constructor(
    private readonly api: Api,
    private readonly listener: CallListener,
  ) {}

  async start(assistant: string, thread?: string) {
    // The microphone comes first: a learner who refuses it must not cost a provider connection.
    const microphone = await openMicrophone();
    if (typeof microphone === 'string') return this.end({ reason: microphone });
    this.microphone = microphone;
    if (this.over) return this.release();
    microphone.getTracks()[0]?.addEventListener('ended', () => this.continueInText('mic_lost'));
    this.update({ phase: 'connecting' });

    let info: CallInfo;
    try {
      info = await this.api.createCall(assistant, thread);
    } catch (error) {
      return this.end(error instanceof Refusal ? { reason: 'refused', message: error.message } : { reason: 'dropped' });
    }
    this.update({ info });
    if (this.over) return this.hangUp();
    this.listener.created(info);
    this.socket = new CallSocket(this.api, info.id, {
      opened: () => this.opened(microphone, info),
      event: (event) => this.receive(event),
      audio: (frame) => this.socketAudio?.play(frame),
      dropped: () => this.lost(),
    });
  }

  hangUp() {
    // Said both ways, since either may be cut off. If both are, the server drops the call by itself.
    this.socket?.send({ type: 'hangup' });
    if (this.status.info) this.api.hangUp(this.status.info.id).catch(() => {});
    this.end({ reason: 'hangup' });
  }

  /** Tells whether the text went out. */
  type(text: string): boolean {
    return this.socket?.send({ type: 'text', text }) ?? false;
  }

  interrupt() {
    this.socket?.send({ type: 'interrupt' });
  }

  mute(muted: boolean) {
    clearTimeout(this.talkTail);
    for (const track of this.microphone?.getTracks() ?? []) track.enabled = !muted;
    this.socket?.send({ type: 'mute', muted });
    this.update({ muted });
  }

  setPushToTalk(pushToTalk: boolean) {
    this.update({ pushToTalk });
    this.mute(pushToTalk);
  }

  /** Presses or releases the push-to-talk key. */
  talk(held: boolean) {
    clearTimeout(this.talkTail);
    if (!held) {
      this.talkTail = setTimeout(() => this.status.pushToTalk && this.mute(true), TALK_TAIL_MS);
      return;
    }
    if (this.status.activity === 'speaking' && !this.status.paused) this.interrupt();
    this.mute(false);
  }

  private opened(microphone: MediaStream, info: CallInfo) {
    this.restored();
    this.mute(this.status.muted);
    this.announceSocketAudio();
    this.peer ??= new Peer(microphone, info.video, {
      offer: (sdp) => this.socket?.send({ type: 'webrtc.offer', sdp }),
      video: (video) => this.update({ video }),
      failed: () => void this.fallBack(microphone),
    });
  }

  private receive(event: ServerEvent) {
    switch (event.type) {
      case 'webrtc.answer':
        return this.peer?.accept(event.sdp);
      case 'audio.flush':
        return this.socketAudio?.flush();
      case 'call.started':
      case 'call.resumed':
        this.update({ phase: 'live', info: event.call });
        break;
      case 'call.updated':
        if (event.call.transport === 'websocket') this.restored();
        return this.update({ info: event.call });
      case 'state':
        return this.update({ activity: event.state });
      case 'mic.paused':
      case 'mic.resumed':
        return this.update({ paused: event.type === 'mic.paused' });
      case 'call.ended':
        return this.end(event);
    }
    this.listener.event(event);
  }

  private async fallBack(microphone: MediaStream) {
    this.update({ video: undefined });
    if (this.status.phase === 'live') this.lost();
    const failed = () => void this.continueInText('audio_failed');
    try {
      this.socketAudio = await openSocketAudio(
        this.context,
        microphone,
        (packet) => this.socket?.sendAudio(packet),
        failed,
      );
    } catch {
      return failed();
    }
    if (this.over) this.release();
    else this.announceSocketAudio();
  }

  private announceSocketAudio() {
    if (this.socketAudio) this.socket?.send({ type: 'audio.start', ...this.socketAudio.format });
  }

  private lost() {
    this.restoring ??= setTimeout(() => this.continueInText('audio_failed'), RESTORE_MS);
    if (this.status.phase === 'live') this.update({ phase: 'reconnecting' });
  }

  private restored() {
    clearTimeout(this.restoring);
    this.restoring = undefined;
    if (this.status.phase === 'reconnecting') this.update({ phase: 'live' });
  }

  private async continueInText(reason: 'mic_lost' | 'audio_failed') {
    if (this.over) return;
    const { info } = this.status;
    this.end({ reason });
    for (let left = info ? HANDOVER.tries : 0; left > 0; left--) {
      try {
        return void (await this.api.continueInText(info!.id));
      } catch (error) {
        if (error instanceof Refusal && error.status < 500) return; // the call had already ended
        await new Promise((resolve) => setTimeout(resolve, HANDOVER.apartMs));
      }
    }
  }

  private update(change: Partial<CallStatus>) {
    this.status = { ...this.status, ...change };
    this.listener.changed();
  }

  private end(end: CallEnd) {
    if (this.over) return;
    this.over = true;
    this.release();
    void this.context.close();
    this.listener.ended(end);
  }

  private release() {
    clearTimeout(this.restoring);
    clearTimeout(this.talkTail);
    this.socket?.close();
    this.peer?.close();
    this.socketAudio?.close();
    for (const track of this.microphone?.getTracks() ?? []) track.stop();
  }
}
