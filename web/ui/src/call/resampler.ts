/** Zero crossings of the sinc on each side. */
const LOBES = 12;
/** Steps of the kernel's table between two zero crossings. */
const STEPS = 128;
/** The share of the lower rate's band that is kept; the filter rolls off in the rest. */
const PASSBAND = 0.9;

const kernel = Float32Array.from({ length: LOBES * STEPS + 1 }, (_, i) => {
  const x = (Math.PI * i) / STEPS;
  return i === 0 ? 1 : (Math.sin(x) / x) * (0.5 + 0.5 * Math.cos(x / LOBES));
});

/** Converts a stream's sample rate with a windowed sinc. Where the input is cut makes no difference. */
export class Resampler {
  private readonly cutoff: number;
  private readonly reach: number;
  private readonly recent: Float32Array;
  private written = 0;
  /** How far the input is ahead of the next output sample, in units of 1/to input samples. */
  private lead = 0;

  constructor(
    readonly from: number,
    private readonly to: number,
    private readonly emit: (sample: number) => void,
  ) {
    this.cutoff = Math.min(1, to / from) * PASSBAND;
    this.reach = Math.ceil(LOBES / this.cutoff);
    this.recent = new Float32Array(2 * this.reach + 1);
  }

  write(samples: Float32Array) {
    for (let i = 0; i < samples.length; i++) {
      this.recent[this.written] = samples[i]!;
      this.written = (this.written + 1) % this.recent.length;
      for (this.lead += this.to; this.lead >= this.from;) {
        this.lead -= this.from;
        this.emit(this.at(this.reach - this.lead / this.to));
      }
    }
  }

  /** The signal at a position counted from the oldest recent sample. */
  private at(position: number): number {
    const { recent, written, cutoff } = this;
    let sum = 0;
    for (let i = 0; i < recent.length; i++) {
      const distance = Math.abs(i - position) * cutoff * STEPS;
      const step = Math.floor(distance);
      if (step >= LOBES * STEPS) continue;
      const weight = kernel[step]! + (kernel[step + 1]! - kernel[step]!) * (distance - step);
      sum += recent[(written + i) % recent.length]! * weight;
    }
    return sum * cutoff;
  }
}
