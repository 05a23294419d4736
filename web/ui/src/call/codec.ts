import type { AudioFormat } from '../protocol/types';
import { type Samples, type Sound, WIRE_RATE } from './frames';

export interface Codec {
  readonly format: AudioFormat;
  encode(frame: Samples): void;
  decode(packet: ArrayBuffer): void;
  /** Forgets packets that are still being decoded. */
  flush?(): void;
  close?(): void;
}

export interface CodecListener {
  encoded(packet: ArrayBuffer): void;
  decoded(sound: Sound): void;
  failed(): void;
}

const ENCODER = { codec: 'opus', sampleRate: WIRE_RATE, numberOfChannels: 1, bitrate: 32_000 };
const DECODER = { codec: 'opus', sampleRate: 48_000, numberOfChannels: 1 };
const FRAME_MICROSECONDS = 20_000;

/** Opus where the browser has it, at a twelfth of the bandwidth; PCM otherwise. */
export async function bestCodec(listener: CodecListener): Promise<Codec> {
  const hasOpus =
    typeof AudioEncoder !== 'undefined' &&
    (await AudioEncoder.isConfigSupported(ENCODER)).supported &&
    (await AudioDecoder.isConfigSupported(DECODER)).supported;
  return hasOpus ? opus(listener) : pcm(listener);
}

function pcm(listener: CodecListener): Codec {
  return {
    format: { codec: 'pcm', rate: WIRE_RATE },
    encode: (frame) => listener.encoded(Int16Array.from(frame, (x) => Math.max(-1, Math.min(1, x)) * 32767).buffer),
    decode: (packet) =>
      listener.decoded({ samples: Float32Array.from(new Int16Array(packet), (x) => x / 32768), rate: WIRE_RATE }),
  };
}

function opus(listener: CodecListener): Codec {
  const encoder = new AudioEncoder({
    error: listener.failed,
    output(chunk) {
      const packet = new ArrayBuffer(chunk.byteLength);
      chunk.copyTo(packet);
      listener.encoded(packet);
    },
  });
  const decoder = new AudioDecoder({
    error: listener.failed,
    output(audio) {
      const samples = new Float32Array(audio.numberOfFrames);
      audio.copyTo(samples, { planeIndex: 0, format: 'f32-planar' });
      listener.decoded({ samples, rate: audio.sampleRate });
      audio.close();
    },
  });
  encoder.configure(ENCODER);
  decoder.configure(DECODER);

  let sent = 0;
  let received = 0;
  return {
    format: { codec: 'opus' },
    encode(data) {
      const timestamp = sent++ * FRAME_MICROSECONDS;
      const shape = { sampleRate: WIRE_RATE, numberOfChannels: 1, numberOfFrames: data.length };
      const audio = new AudioData({ ...shape, format: 'f32-planar', timestamp, data });
      encoder.encode(audio);
      audio.close();
    },
    decode(data) {
      decoder.decode(new EncodedAudioChunk({ type: 'key', timestamp: received++ * FRAME_MICROSECONDS, data }));
    },
    flush() {
      decoder.reset();
      decoder.configure(DECODER);
    },
    close() {
      for (const coder of [encoder, decoder]) if (coder.state !== 'closed') coder.close();
    },
  };
}
