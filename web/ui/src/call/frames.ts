// What the page and its audio worklet agree on.

export const PROCESSOR = 'sayso-audio';
/** The rate of the microphone's frames, whatever the device's. */
export const WIRE_RATE = 24_000;
export const FRAME_SAMPLES = WIRE_RATE / 50;

export type Samples = Float32Array<ArrayBuffer>;

export interface Sound {
  samples: Samples;
  rate: number;
}

export type ToWorklet = Sound | 'flush';
