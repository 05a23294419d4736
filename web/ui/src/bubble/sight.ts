import { ARM_MS } from '../components/useArming';

/** The smallest frame in which a card can be read: a 1280 by 1024 screen at 400% is larger. */
const SMALLEST = { width: 280, height: 240 };
const IN_VIEW = 0.98;
/** How far the frame may seem to slip under the pointer through rounding. */
const SLIP_PX = 8;
/** A mouse that has come this far inside the frame was steered there. No unsteady hand moves it so far. */
const STEERED_PX = 40;

/**
 * Watches whether the learner can see the frame, which the page around it is free to cover, fade, shrink or move.
 * Only browsers with IntersectionObserver v2 tell of covering and fading. None tells of a move, but pointers give
 * it away: each of their events has a place on the screen and a place in the frame.
 */
export class Sight {
  /** Counts the moments at which a press may have been meant for something else. */
  disturbances = 0;
  private inView = false;
  /** Where the mouse came into the frame, or the frame to the mouse. */
  private arrival?: PointerEvent;
  /** The last pointer event that showed where the frame is. */
  private fix?: PointerEvent;
  private focusedAt = -Infinity;

  constructor(private readonly changed: () => void) {
    const options = { threshold: IN_VIEW, trackVisibility: true, delay: 100 };
    new IntersectionObserver((entries) => {
      const { intersectionRatio, isVisible }: IntersectionObserverEntry & { isVisible?: boolean } = entries.at(-1)!;
      this.inView = intersectionRatio >= IN_VIEW && isVisible !== false;
      this.disturb();
    }, options).observe(document.documentElement);
    addEventListener('resize', this.disturb);
    for (const type of ['pointerover', 'pointermove', 'pointerdown'] as const)
      addEventListener(type, (event) => (event.pointerType === 'mouse' ? this.mouse(event) : this.touch(event)), true);

    // Keys go to the focus wherever the frame is, but the page can hand it the focus in the middle of a sentence.
    addEventListener('focus', ({ timeStamp }) => (this.focusedAt = timeStamp));
    const key = ({ timeStamp, target }: KeyboardEvent) =>
      target instanceof HTMLButtonElement && timeStamp - this.focusedAt < ARM_MS && this.disturb();
    addEventListener('keydown', key, true);
  }

  get obscured() {
    return !this.inView || innerWidth < SMALLEST.width || innerHeight < SMALLEST.height;
  }

  disturb = () => {
    this.disturbances++;
    this.changed();
  };

  /** A mouse must have been steered to where it presses, or have rested there, with the frame still beneath it. */
  private mouse(now: PointerEvent) {
    const { path, slip } = compare((this.fix ??= now), now);
    const entered = now.type === 'pointerover' && !now.relatedTarget;
    // A frame is not always told that the mouse had left it.
    if (!this.arrival || entered || slip > STEERED_PX) this.arrival = now;
    // At any zoom from 50% up, the path in the frame differs from the path on the screen by less than its length.
    const moved = !entered && slip > path + SLIP_PX;
    // Under a mouse that only trembles, small moves of the frame add up.
    if (entered || moved || path > SLIP_PX) this.fix = now;
    const sudden = now.timeStamp - this.arrival.timeStamp < ARM_MS && compare(this.arrival, now).path < STEERED_PX;
    if (moved || (sudden && now.type === 'pointerdown')) this.disturb();
  }

  /** A finger or a pen comes from nowhere, so it must find the frame where the last press did. */
  private touch(now: PointerEvent) {
    if (now.type !== 'pointerdown') return;
    // On a phone the frame has no room to move, though the keyboard shifts it.
    const fillsScreen = innerWidth >= screen.width && innerHeight > screen.height * 0.7;
    if (!fillsScreen && (!this.fix || compare(this.fix, now).slip > SLIP_PX)) this.disturb();
    this.fix = now;
  }
}

/** How far a pointer went on the screen, and by how much its path in the frame differs. */
function compare(before: PointerEvent, now: PointerEvent) {
  const [x, y] = [now.screenX - before.screenX, now.screenY - before.screenY];
  const slip = Math.hypot(now.clientX - before.clientX - x, now.clientY - before.clientY - y);
  return { path: Math.hypot(x, y), slip };
}
