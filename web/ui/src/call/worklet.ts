// Runs on the audio thread, at the device's rate: cuts the microphone into frames and plays what arrives.
import { FRAME_SAMPLES, PROCESSOR, type ToWorklet, WIRE_RATE } from './frames';
import { JitterBuffer } from './jitter-buffer';
import { Resampler } from './resampler';

declare const sampleRate: number;
declare const AudioWorkletProcessor: new () => { readonly port: MessagePort };
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;

class Duplex extends AudioWorkletProcessor {
  private readonly frame = new Float32Array(FRAME_SAMPLES);
  private filled = 0;
  private readonly capture = new Resampler(sampleRate, WIRE_RATE, (sample) => {
    this.frame[this.filled] = sample;
    this.filled = (this.filled + 1) % FRAME_SAMPLES;
    if (this.filled === 0) this.port.postMessage(this.frame, []);
  });

  private readonly queue = new JitterBuffer(sampleRate);
  private playback?: Resampler;

  constructor() {
    super();
    this.port.addEventListener('message', ({ data }: MessageEvent<ToWorklet>) => {
      if (data === 'flush') return this.queue.clear();
      if (this.playback?.from !== data.rate) {
        this.playback = new Resampler(data.rate, sampleRate, (sample) => this.queue.push(sample));
      }
      this.playback.write(data.samples);
    });
    this.port.start();
  }

  process(inputs: Float32Array[][], outputs: Float32Array[][]) {
    const heard = inputs[0]?.[0];
    if (heard) this.capture.write(heard);
    this.queue.fill(outputs[0]![0]!);
    return true;
  }
}

registerProcessor(PROCESSOR, Duplex);
