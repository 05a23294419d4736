import { test as base, expect } from './support/fixtures';
import { speech } from './support/sound';
import { BOOKED, BOOKING, REQUEST } from './support/tab';
import { World } from './support/world';

const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async world({}, provide, info) {
    const world = new World(info.outputPath());
    try {
      await world.startNodes();
      await provide(world);
      expect(await world.violations()).toEqual([]);
    } finally {
      await world.stopNodes();
    }
  },
});

test('behind nginx, a card is decided through another node, and the call outlives two nodes', async ({
  visit,
  world,
}) => {
  test.slow();
  const tab = await visit({ microphone: speech(REQUEST) });
  const { page } = tab;
  await tab.call('xai');
  const thread = page.url();
  const booked = tab.replies.filter({ hasText: BOOKED });
  const bookings: string[] = [];

  async function openCard(): Promise<string> {
    await expect(tab.card).toBeVisible();
    const headers = { Authorization: `Bearer ${await world.token('learner')}` };
    const answer = await fetch(`http://127.0.0.1:${world.port}/v1/approvals?state=pending`, { headers });
    return (await answer.json()).approvals[0].id;
  }

  async function approve(): Promise<string> {
    const card = await openCard();
    await tab.press('Approve');
    await expect(booked).toHaveCount(bookings.push(BOOKING));
    expect(await world.calls()).toEqual(bookings);
    return card;
  }

  /** Waits for the call that takes the present one's place. */
  async function moves(cause: () => Promise<string>): Promise<string> {
    const placed = page.waitForResponse((answer) => answer.url().endsWith('/v1/calls') && answer.ok());
    const [left] = await Promise.all([cause(), placed]);
    await expect(tab.callBar).toContainText('WebRTC');
    await expect(tab.callState).not.toHaveText('Reconnecting');
    await expect(tab.button('Unmute')).toBeVisible();
    return left;
  }

  // Round robin sends one decision in three to the call's own node.
  let card = '';
  let elsewhere = false;
  for (let tries = 0; tries < 6 && !elsewhere; tries++) {
    await tab.type(REQUEST);
    card = await approve();
    elsewhere = (await world.node('decided-through', card)) !== (await world.node('raised-on', card));
  }
  expect(elsewhere).toBe(true);

  const drained = await moves(() => world.node('drain-node', card));
  await tab.type(REQUEST);
  card = await openCard();
  const killed = await moves(() => world.node('kill-node', card));
  await expect(tab.steps.last()).toContainText(/Cancelled.*Nothing ran/);

  // The same microphone is heard by the last node, and that is heard in turn.
  await tab.askAloud();
  const beforeAnswer = await tab.quiet();
  const last = await world.node('raised-on', await approve());
  await tab.hears(0.5, beforeAnswer);
  expect(new Set([drained, killed, last]).size).toBe(3);
  expect(await page.evaluate(() => window.microphones.length)).toBe(1);
  expect(page.url()).toBe(thread);
  await expect(tab.notice).toBeHidden();
});
