import { type Api, Refusal, sleep } from '../protocol/api';
import { CallSocket } from '../protocol/call-socket';
import type { Activity, CallInfo, EndReason, ServerEvent } from '../protocol/types';
import { Meter } from './meter';
import { type MicrophoneProblem, openMicrophone } from './microphone';
import { Peer } from './peer';
import { openSocketAudio, type SocketAudio } from './socket-audio';
import { Typed } from './typed';

/** The server keeps a dropped call for 10 s. Moving to text before then keeps its cards open. */
const RESTORE_MS = 7000;
/** A call that has been lost for `askAfterMs` may have lost its node. Finding one dead takes the others up to 15 s. */
const MOVE = { askAfterMs: 1000, apartMs: 400, tryMs: 16_000, giveUpMs: 30_000 };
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
  /** The browser is not playing the call's sound, and will after `turnSoundOn` in a click. */
  silenced?: boolean;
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
  private readonly meters = { microphone: new Meter(this.context), speaker: new Meter(this.context) };
  private microphone?: MediaStream;
  private device?: string;
  private socket?: CallSocket;
  private peer?: Peer;
  private relays: RTCIceServer[] = [];
  private socketAudio?: SocketAudio;
  private restoring?: number;
  private suspicion?: number;
  private moving?: Promise<unknown>;
  private readonly typed = new Typed((text) => this.socket?.send({ type: 'text', text }) ?? false);
  private talkTail?: number;
  private onSocket = false;
  private over = false;

  constructor(
    private readonly api: Api,
    private readonly listener: CallListener,
  ) {
    this.context.addEventListener('statechange', () => this.checkSocketSound());
  }

  async start(assistant: string, thread?: string, device?: string) {
    // The microphone comes first: a learner who refuses it must not cost a provider connection.
    const microphone = await openMicrophone((this.device = device));
    if (typeof microphone === 'string') return this.end({ reason: microphone });
    if (!this.adopt(microphone)) return;
    this.update({ phase: 'connecting' });

    let info: CallInfo;
    try {
      info = await this.api.createCall(assistant, thread);
    } catch (error) {
      return this.end(error instanceof Refusal ? { reason: 'refused', message: error.message } : { reason: 'dropped' });
    }
    this.connect(info);
  }

  private connect(info: CallInfo) {
    this.relays = info.ice_servers ?? [];
    this.update({ info });
    if (this.over) return this.hangUp();
    this.listener.created(info);
    let openings = 0;
    this.socket = new CallSocket(this.api, info.id, {
      opened: () => this.opened(info, openings++ === 0),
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
    return this.typed.send(text);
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

  /** Moves the call to another microphone. If that cannot be opened, the present one stays. */
  async chooseMicrophone(device?: string) {
    const microphone = await openMicrophone((this.device = device));
    if (typeof microphone === 'string') return;
    if (device === this.device) this.adopt(microphone);
    else stop(microphone); // a later choice overtook it
  }

  turnSoundOn() {
    void this.context.resume();
    this.peer?.play();
  }

  /** How loud whoever has the turn is, from 0 to 1. */
  level(): number {
    return this.meters[this.status.activity === 'speaking' ? 'speaker' : 'microphone'].level();
  }

  /** Tells whether the call still has a use for the microphone. */
  private adopt(microphone: MediaStream): boolean {
    stop(this.over ? microphone : this.microphone);
    if (this.over) return false;
    this.microphone = microphone;
    const track = microphone.getTracks()[0]!;
    track.enabled = !this.status.muted;
    track.addEventListener('ended', () => this.continueInText('mic_lost'));
    this.peer?.chooseMicrophone(microphone);
    this.socketAudio?.chooseMicrophone(microphone);
    this.meters.microphone.follow(microphone);
    void this.context.resume(); // browsers let a page that is capturing make sound
    return true;
  }

  private opened(info: CallInfo, first: boolean) {
    this.restored();
    this.mute(this.status.muted);
    this.announceSocketAudio();
    this.typed.opened(first);
    if (!this.peer && !this.onSocket) this.offer(info.video);
  }

  private offer(video: boolean) {
    this.peer?.close();
    this.peer = new Peer(this.microphone!, video, this.relays, {
      offer: (sdp) => this.socket?.send({ type: 'webrtc.offer', sdp }),
      video: (stream) => this.update({ video: stream }),
      audio: (stream) => this.meters.speaker.follow(stream),
      silenced: (silenced) => this.update({ silenced }),
      failed: () => void this.fallBack(),
    });
  }

  /** A failover can bring an avatar to a call whose connection has no place for a picture. */
  private describe(info: CallInfo) {
    this.update({ info });
    if (info.video && info.transport === 'webrtc' && !this.peer?.video && !this.onSocket) this.offer(true);
  }

  private checkSocketSound() {
    if (this.socketAudio && !this.over) this.update({ silenced: this.context.state !== 'running' });
  }

  private receive(event: ServerEvent) {
    this.typed.note(event);
    switch (event.type) {
      case 'webrtc.answer':
        return this.peer?.accept(event.sdp);
      case 'audio.flush':
        return this.socketAudio?.flush();
      case 'call.started':
      case 'call.resumed':
        this.update({ phase: 'live' });
        this.describe(event.call);
        break;
      case 'call.updated':
        if (event.call.transport === 'websocket') this.restored();
        return this.describe(event.call);
      case 'state':
        return this.update({ activity: event.state });
      case 'mic.paused':
      case 'mic.resumed':
        return this.update({ paused: event.type === 'mic.paused' });
      case 'call.ended':
        if (!event.move) return this.end(event);
        this.letGo();
        return void this.move(() => true).then((moved) => moved || this.end(event));
    }
    this.listener.event(event);
  }

  private async fallBack() {
    const { socket } = this;
    const microphone = this.microphone!;
    this.onSocket = true;
    this.update({ video: undefined });
    if (this.status.phase === 'live') this.lost();
    const failed = () => void this.continueInText('audio_failed');
    let audio: SocketAudio;
    try {
      audio = await openSocketAudio(this.context, microphone, (packet) => this.socket?.sendAudio(packet), failed);
    } catch {
      return failed();
    }
    if (this.over || socket !== this.socket) return audio.close();
    this.socketAudio = audio;
    if (microphone !== this.microphone) this.socketAudio.chooseMicrophone(this.microphone!);
    this.meters.speaker.follow(this.socketAudio.output);
    this.checkSocketSound();
    this.announceSocketAudio();
  }

  private announceSocketAudio() {
    if (this.socketAudio) this.socket?.send({ type: 'audio.start', ...this.socketAudio.format });
  }

  private lost() {
    const { socket } = this;
    this.restoring ??= setTimeout(async () => {
      await this.moving;
      if (socket === this.socket && this.restoring) await this.continueInText('audio_failed');
    }, RESTORE_MS);
    if (this.status.info?.movable) {
      this.suspicion ??= setTimeout(() => (this.moving = this.move(() => !!this.restoring)), MOVE.askAfterMs);
    }
    if (this.status.phase === 'live') this.update({ phase: 'reconnecting' });
  }

  /** Places the call anew, which the server refuses unless its node has let go of it or died. Tells whether it did. */
  private async move(wanted: () => boolean): Promise<boolean> {
    const { assistant, thread_id, id } = this.status.info!;
    const giveUp = performance.now() + MOVE.giveUpMs;
    for (; !this.over && wanted() && performance.now() < giveUp; await sleep(MOVE.apartMs)) {
      try {
        const info = await this.api.createCall(assistant, thread_id, id, AbortSignal.timeout(MOVE.tryMs));
        this.letGo();
        this.connect(info);
        return true;
      } catch (error) {
        if (error instanceof Refusal && error.status < 500 && error.status !== 429) break;
      }
    }
    return false;
  }

  /** Drops the ties to the call's node, and keeps the microphone. WebRTC is tried again unless it is known not to work. */
  private letGo() {
    this.stopWaiting();
    this.socket?.close();
    this.peer?.close();
    this.socket = this.peer = undefined;
    this.onSocket = !!this.socketAudio && this.status.info?.transport === 'websocket';
    if (!this.onSocket) {
      this.socketAudio?.close();
      this.socketAudio = undefined;
    }
    this.update({ phase: 'reconnecting', activity: 'listening', paused: false, video: undefined });
  }

  private stopWaiting() {
    clearTimeout(this.restoring);
    clearTimeout(this.suspicion);
    this.restoring = this.suspicion = undefined;
  }

  private restored() {
    this.stopWaiting();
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
        await sleep(HANDOVER.apartMs);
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
    this.stopWaiting();
    clearTimeout(this.talkTail);
    this.socket?.close();
    this.peer?.close();
    this.socketAudio?.close();
    stop(this.microphone);
  }
}

function stop(microphone?: MediaStream) {
  for (const track of microphone?.getTracks() ?? []) track.stop();
}
