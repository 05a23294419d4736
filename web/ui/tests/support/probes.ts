// These functions run in the page.
import type { Recording } from './sound';

declare global {
  interface Window {
    /** What has gone to the loudspeaker. */
    speaker: { loudSeconds: number; record(): void; recording(): Recording };
    /** The constraints of each request for the microphone, and the tracks that it gave. */
    microphones: { constraints?: MediaStreamConstraints; track: MediaStreamTrack }[];
    routeAnswer(sdp: string): Promise<string>;
  }
  class MediaStreamTrackProcessor {
    constructor(init: { track: MediaStreamTrack; maxBufferSize: number });
    readable: ReadableStream<AudioData>;
  }
}

/** Taps both ways to the loudspeaker: a media element that is playing, and an audio context's destination. */
export function tapSpeaker() {
  let tape: Uint8Array[] | undefined;
  let rate = 0;
  window.speaker = {
    loudSeconds: 0,
    record: () => void (tape = []),
    recording: () => ({ rate, pcm: btoa(tape!.map((bytes) => String.fromCharCode(...bytes)).join('')) }),
  };

  async function listen(stream: MediaStream, audible: () => boolean) {
    const reader = new MediaStreamTrackProcessor({
      track: stream.getAudioTracks()[0]!,
      maxBufferSize: 500,
    }).readable.getReader();
    for (let { value: audio } = await reader.read(); audio; { value: audio } = await reader.read()) {
      const samples = new Float32Array(audio.numberOfFrames);
      if (audible()) audio.copyTo(samples, { planeIndex: 0, format: 'f32-planar' });
      rate = audio.sampleRate;
      audio.close();
      if (samples.some((sample) => Math.abs(sample) > 0.02)) window.speaker.loudSeconds += samples.length / rate;
      tape?.push(new Uint8Array(Int16Array.from(samples, (sample) => sample * 32767).buffer));
    }
  }

  HTMLMediaElement.prototype.play = new Proxy(HTMLMediaElement.prototype.play, {
    apply(play, element: HTMLMediaElement) {
      void listen(
        element.srcObject as MediaStream,
        () => !!element.srcObject && !element.paused && !element.muted && element.volume > 0,
      );
      return play.call(element);
    },
  });
  AudioNode.prototype.connect = new Proxy(AudioNode.prototype.connect, {
    apply(connect, node: AudioNode, args) {
      if (args[0] instanceof AudioDestinationNode) {
        const tap = new MediaStreamAudioDestinationNode(node.context as AudioContext);
        Reflect.apply(connect, node, [tap]);
        void listen(tap.stream, () => node.context.state === 'running');
      }
      return Reflect.apply(connect, node, args);
    },
  });
}

export function watchMicrophone() {
  const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
  if (!open) return; // about:blank
  window.microphones = [];
  navigator.mediaDevices.getUserMedia = async (constraints) => {
    const stream = await open(constraints);
    window.microphones.push({ constraints, track: stream.getAudioTracks()[0]! });
    return stream;
  };
}

/** Sends WebRTC through the test's firewall. */
export function routeMedia() {
  RTCPeerConnection.prototype.setRemoteDescription = new Proxy(RTCPeerConnection.prototype.setRemoteDescription, {
    apply: async (accept, connection, [{ type, sdp }]) =>
      Reflect.apply(accept, connection, [{ type, sdp: await window.routeAnswer(sdp) }]),
  });
}

/** Stands for a sound card that runs at this rate. */
export function setDeviceRate(sampleRate: number) {
  window.AudioContext = new Proxy(AudioContext, {
    construct: (Context, [options]) => new Context({ sampleRate, ...options }),
  });
}

export function removeWebCodecs() {
  Object.assign(window, { AudioEncoder: undefined, AudioDecoder: undefined });
}

/** Chromium has no flag for a machine without a microphone; this is what it says on one. */
export function unplugMicrophone() {
  navigator.mediaDevices.getUserMedia = () =>
    Promise.reject(new DOMException('Requested device not found', 'NotFoundError'));
}

/** Presses Mute the moment that it can be pressed, before the microphone's first word. */
export function muteOnceCalling() {
  const observer = new MutationObserver(() => {
    const mute = document.querySelector<HTMLElement>('.call-bar button:enabled:has(.icon-mic)');
    if (!mute) return;
    observer.disconnect();
    mute.click();
  });
  observer.observe(document.body, { subtree: true, childList: true, attributes: true });
}

/** Unmutes for exactly one of the microphone's repeats, however slow the recogniser or the test may be. */
export async function unmuteForOneSentence(button: HTMLElement) {
  const track = window.microphones.at(-1)!.track.clone();
  track.enabled = true;
  const reader = new MediaStreamTrackProcessor({ track, maxBufferSize: 10 }).readable.getReader();
  async function until(done: (quietSeconds: number) => boolean) {
    for (let quiet = 0; ;) {
      const audio = (await reader.read()).value!;
      const samples = new Float32Array(audio.numberOfFrames);
      audio.copyTo(samples, { planeIndex: 0, format: 'f32-planar' });
      quiet = samples.some((sample) => Math.abs(sample) > 0.02) ? 0 : quiet + samples.length / audio.sampleRate;
      audio.close();
      if (done(quiet)) return;
    }
  }
  await until((quiet) => quiet > 0.3);
  button.click();
  await until((quiet) => quiet === 0);
  await until((quiet) => quiet > 0.7);
  button.click();
  track.stop();
}
