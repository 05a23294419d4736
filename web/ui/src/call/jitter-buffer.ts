/** How long sound waits after a silence, so that a late frame still comes in time. */
const HOLD_SECONDS = 0.08;
/** Past this, the oldest sound is dropped rather than played late. */
const MAX_SECONDS = 1;

/** Sound on its way to the speaker. */
export class JitterBuffer {
  private readonly ring: Float32Array;
  private start = 0;
  private length = 0;
  private hold = 0;

  constructor(private readonly rate: number) {
    this.ring = new Float32Array(MAX_SECONDS * rate);
  }

  push(sample: number) {
    if (this.length === this.ring.length) this.shift();
    this.ring[(this.start + this.length++) % this.ring.length] = sample;
  }

  clear() {
    this.length = 0;
  }

  fill(output: Float32Array) {
    for (let i = 0; i < output.length; i++) {
      if (this.length === 0) this.hold = HOLD_SECONDS * this.rate;
      output[i] = this.hold-- > 0 ? 0 : this.shift();
    }
  }

  private shift(): number {
    const sample = this.ring[this.start]!;
    this.start = (this.start + 1) % this.ring.length;
    this.length--;
    return sample;
  }
}
