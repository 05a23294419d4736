/** The server's time, which deadlines are set in. The device's own clock may be wrong or may jump. */
export class ServerClock {
  private offset = Date.now() - performance.now();

  set(now: string) {
    this.offset = Date.parse(now) - performance.now();
  }

  /** Milliseconds left before a time on the server's clock; never negative. */
  until(time: string): number {
    return Math.max(0, Date.parse(time) - this.offset - performance.now());
  }
}
