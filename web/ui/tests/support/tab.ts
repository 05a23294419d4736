import { expect, type Locator, type Page } from '@playwright/test';
import type { Network } from './network';
import { muteOnceCalling, unmuteForOneSentence } from './probes';

export const REQUEST = 'book a session on Monday';
export const BOOKING = 'book_session {"day":"Monday"}';
export const BOOKED = 'Your session is booked.';

/** One tab of the learner's, in the words of someone using it. */
export class Tab {
  constructor(
    readonly page: Page,
    readonly network: Network,
  ) {}

  get card() {
    return this.page.getByRole('article', { name: 'Needs your approval' });
  }

  get transcript() {
    return this.page.getByRole('log');
  }

  get steps() {
    return this.page.locator('.step');
  }

  get replies() {
    return this.page.locator('.message.assistant');
  }

  get callBar() {
    return this.page.getByRole('region', { name: 'Call', exact: true });
  }

  get callState() {
    return this.callBar.getByRole('status');
  }

  get textBox() {
    return this.page.getByRole('textbox', { name: 'Message' });
  }

  get notice() {
    return this.page.getByRole('alert');
  }

  button = (name: string) => this.page.getByRole('button', { name, exact: true });
  press = (name: string) => this.button(name).click();
  choose = (assistant: string) => this.page.getByLabel('Assistant', { exact: true }).selectOption(assistant);

  /** Presses a guarded button in the transcript, and again if it was shifted at that instant and says so. */
  async pressUntilTaken(button: Locator) {
    const hint = button.locator('xpath=ancestor::article[1]').getByText('then press again');
    do await button.click();
    while (await hint.isVisible());
  }

  async type(text: string) {
    await this.textBox.fill(text);
    await expect(this.button('Send')).toBeEnabled();
    await this.textBox.press('Enter');
  }

  /** Starts a call, muted. */
  async call(assistant?: string, transport: 'WebRTC' | 'WebSocket' = 'WebRTC') {
    if (assistant) await this.choose(assistant);
    this.network.udp = transport === 'WebRTC';
    await this.page.evaluate(muteOnceCalling);
    await this.press('Start call');
    await expect(this.callBar).toContainText(transport);
  }

  /** Says the microphone's request, and says it again if it was not understood. */
  async askAloud() {
    const misheard = this.replies.filter({ hasText: /Sorry/ });
    for (let tries = 0; tries < 4 && !(await this.card.isVisible()); tries++) {
      const apologies = await misheard.count();
      await this.button('Unmute').evaluate(unmuteForOneSentence);
      await this.card
        .or(misheard.nth(apologies))
        .first()
        .waitFor()
        .catch(() => {}); // it may get no answer at all
    }
    await expect(this.card).toContainText('Monday');
  }

  loudSeconds = () => this.page.evaluate(() => window.speaker.loudSeconds);

  /** Waits until the loudspeaker has given this much more sound since an earlier reading. */
  async hears(seconds: number, since: number) {
    await expect.poll(this.loudSeconds, { intervals: [200] }).toBeGreaterThan(since + seconds);
  }

  /** Waits for the loudspeaker to stay quiet for longer than a pause in speech, and returns its reading. */
  async quiet(): Promise<number> {
    let last = -1;
    await expect.poll(async () => last === (last = await this.loudSeconds()), { intervals: [700] }).toBe(true);
    return last;
  }

  async secondsLeft(): Promise<number> {
    const parts = (await this.card.getByRole('timer').textContent())!.match(/\d+/g)!;
    return parts.reduce((total, part) => total * 60 + Number(part), 0);
  }
}
