import { type CDPSession, expect, type Locator } from '@playwright/test';
import type { Course } from './fixtures';

/**
 * A learner's hand, along the row of one button in the bubble, and the page that moves that button about. All of a
 * gesture happens at one instant, so a slow machine cannot turn a hasty press into a patient one.
 */
export class Hand {
  private timestamp = 0;

  private constructor(
    private readonly input: CDPSession,
    private readonly button: Locator,
    private readonly frame: Locator,
    /** The middle of the button, before any move. */
    readonly home: number,
    private readonly y: number,
  ) {}

  static async over(button: Locator, { page, frame }: Course) {
    const { x, y, width, height } = (await button.boundingBox())!;
    const input = await page.context().newCDPSession(page);
    return new Hand(input, button, frame, Math.round(x + width / 2), Math.round(y + height / 2));
  }

  startGesture() {
    this.timestamp = Date.now() / 1000;
  }

  /** Moves the frame so that the button is at x, and turns the wheel there until the browser has noticed. */
  async put(x: number) {
    await this.frame.evaluate((frame, right) => void (frame.style.right = `${right}px`), this.home - x);
    const wheel = await this.button.evaluateHandle((button) => {
      const { left, width } = button.getBoundingClientRect();
      const last = { offset: Infinity };
      addEventListener('wheel', ({ clientX }) => (last.offset = Math.abs(clientX - left - width / 2)));
      return last;
    });
    await expect(async () => {
      await this.input.send('Input.dispatchMouseEvent', { type: 'mouseWheel', x, y: this.y, deltaX: 1, deltaY: 0 });
      expect(await wheel.evaluate(({ offset }) => offset)).toBeLessThan(3);
    }).toPass({ intervals: [50] });
  }

  async hover(x: number) {
    await this.input.send('Input.dispatchMouseEvent', { type: 'mouseMoved', x, y: this.y, timestamp: this.timestamp });
  }

  async click(x: number, pointerType: 'mouse' | 'pen' = 'mouse') {
    const press = { x, y: this.y, timestamp: this.timestamp, pointerType, button: 'left', clickCount: 1 } as const;
    for (const type of ['mousePressed', 'mouseReleased'] as const)
      await this.input.send('Input.dispatchMouseEvent', { type, ...press });
  }

  async tap(x: number) {
    await this.input.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x, y: this.y }] });
    await this.input.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
  }

  async enter() {
    const key = { key: 'Enter', windowsVirtualKeyCode: 13, timestamp: this.timestamp };
    await this.input.send('Input.dispatchKeyEvent', { type: 'keyDown', text: '\r', ...key });
    await this.input.send('Input.dispatchKeyEvent', { type: 'keyUp', ...key });
  }
}
