/** The smallest frame in which a card can be read: a 1280 by 1024 screen at 400% is larger. */
const SMALLEST = { width: 280, height: 240 };
const IN_VIEW = 0.98;
/** How far the frame may seem to slip under the pointer through rounding. */
const SLIP_PX = 8;

/**
 * Watches whether the learner can see the frame, which the page around it is free to cover, fade, shrink or move.
 * Only browsers with IntersectionObserver v2 tell of covering and fading.
 */
export class Sight {
  /** Counts the moments at which a press may have been meant for something else. */
  disturbances = 0;
  private inView = false;
  private pointer?: PointerEvent;
  private moved?: PointerEvent;

  constructor(private readonly changed: () => void) {
    const options = { threshold: IN_VIEW, trackVisibility: true, delay: 100 };
    new IntersectionObserver((entries) => {
      const { intersectionRatio, isVisible }: IntersectionObserverEntry & { isVisible?: boolean } = entries.at(-1)!;
      this.inView = intersectionRatio >= IN_VIEW && isVisible !== false;
      this.disturb();
    }, options).observe(document.documentElement);
    addEventListener('resize', this.disturb);
    for (const type of ['pointerover', 'pointermove', 'pointerdown'] as const) addEventListener(type, this.track, true);
  }

  get obscured() {
    return !this.inView || innerWidth < SMALLEST.width || innerHeight < SMALLEST.height;
  }

  disturb = () => {
    this.disturbances++;
    this.changed();
  };

  /** A frame is not told that it has moved, but the pointer gives it away. */
  private track = (now: PointerEvent) => {
    const before = this.pointer ?? now;
    this.pointer = now;
    // A mouse is pressed where it last moved to. If not, the frame has come to it.
    if (now.type === 'pointermove') this.moved = now;
    const away = this.moved ? Math.hypot(now.clientX - this.moved.clientX, now.clientY - this.moved.clientY) : Infinity;
    if (now.type === 'pointerdown' && now.pointerType === 'mouse' && away > SLIP_PX) this.disturb();
    // At any zoom from 50% up, the pointer's path in the frame differs from its path on the screen by less than its length.
    const [x, y] = [now.screenX - before.screenX, now.screenY - before.screenY];
    const slip = Math.hypot(now.clientX - before.clientX - x, now.clientY - before.clientY - y);
    // A mouse comes in across the frame's edge, unless a button was put beneath it.
    const dropped = now.type === 'pointerover' && now.pointerType === 'mouse' && !now.relatedTarget;
    if (slip > Math.hypot(x, y) + SLIP_PX || (dropped && (now.target as Element).closest('.choices'))) this.disturb();
  };
}
