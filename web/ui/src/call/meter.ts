/** Measures how loud one source is. */
export class Meter {
  private readonly samples = new Float32Array(1024);
  private readonly analyser: AnalyserNode;
  private source?: AudioNode;

  constructor(private readonly context: AudioContext) {
    this.analyser = new AnalyserNode(context, { fftSize: this.samples.length });
  }

  follow(source: MediaStream | AudioNode) {
    this.source?.disconnect(this.analyser);
    this.source = source instanceof MediaStream ? this.context.createMediaStreamSource(source) : source;
    this.source.connect(this.analyser);
  }

  /** From 0 for silence to 1 for loud speech. */
  level(): number {
    this.analyser.getFloatTimeDomainData(this.samples);
    const power = this.samples.reduce((sum, sample) => sum + sample * sample, 0) / this.samples.length;
    return Math.min(1, 2 * power ** 0.25);
  }
}
