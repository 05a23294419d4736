import type { AudioFormat } from '../protocol/types';
import { bestCodec } from './codec';
import { PROCESSOR, type Samples, type ToWorklet } from './frames';

/** A call's sound over its WebSocket. */
export interface SocketAudio {
  readonly format: AudioFormat;
  /** What goes to the loudspeaker. */
  readonly output: AudioNode;
  chooseMicrophone(microphone: MediaStream): void;
  play(packet: ArrayBuffer): void;
  flush(): void;
  close(): void;
}

export async function openSocketAudio(
  context: AudioContext,
  microphone: MediaStream,
  send: (packet: ArrayBuffer) => void,
  failed: () => void,
): Promise<SocketAudio> {
  await context.audioWorklet.addModule(new URL('worklet.js', import.meta.url));
  const mono = { channelCount: 1, channelCountMode: 'explicit' as const, outputChannelCount: [1] };
  const node = new AudioWorkletNode(context, PROCESSOR, mono);
  const post = (message: ToWorklet) => node.port.postMessage(message, []);
  const codec = await bestCodec({ encoded: send, decoded: post, failed });

  node.addEventListener('processorerror', failed);
  node.port.addEventListener('message', ({ data }: MessageEvent<Samples>) => open && codec.encode(data));
  node.port.start();
  let source = context.createMediaStreamSource(microphone);
  source.connect(node).connect(context.destination);
  void context.resume(); // Safari suspends a context when capture starts
  let open = true;

  return {
    format: codec.format,
    output: node,
    chooseMicrophone(next) {
      source.disconnect();
      source = context.createMediaStreamSource(next);
      source.connect(node);
    },
    play: (packet) => codec.decode(packet),
    flush() {
      codec.flush?.();
      post('flush');
    },
    close() {
      open = false;
      source.disconnect();
      codec.close?.();
    },
  };
}
