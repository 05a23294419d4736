import { expect, test } from './support/fixtures';
import { speech } from './support/sound';
import { BOOKED, BOOKING, REQUEST } from './support/tab';

const microphone = speech(REQUEST);
/** Between them, the two tests below take each provider over each transport. */
const routes = (offset: number) =>
  ['offline', 'xai', 'gemini'].map((provider, i) => ({
    provider,
    transport: (['WebRTC', 'WebSocket'] as const)[(i + offset) % 2]!,
  }));

test('a card that is left alone expires and runs nothing, on every provider and transport', async ({
  device,
  world,
}) => {
  test.setTimeout(240_000);
  const signIn = await device({ microphone });
  // The waits run side by side. The requests take turns, since several recognisers at once would starve the audio.
  let previous: Promise<unknown> = Promise.resolve();
  await Promise.all(
    routes(1).map(async ({ provider, transport }) => {
      const asked = previous.then(async () => {
        const asking = await signIn({ user: `${provider}-${transport}` });
        await asking.call(provider, transport);
        await asking.askAloud();
        return asking;
      });
      previous = asked;
      const tab = await asked;
      await expect(tab.card.getByRole('timer')).toHaveText(/^[1-9] s left/, { timeout: 50_000 });
      const beforeLastReminder = await tab.loudSeconds();
      await expect(tab.steps).toContainText(/Timed out.*Nothing ran/);
      await tab.hears(1, beforeLastReminder);
      await expect(tab.replies.last()).toContainText('The request timed out');
      await expect(tab.card).toBeHidden();
      await expect(tab.callBar).toContainText(transport);
      await tab.page.close();
    }),
  );
  expect(await world.calls()).toEqual([]);
});

for (const { provider, transport } of routes(0)) {
  test(`a spoken request runs only when approved: ${provider} over ${transport}`, async ({ visit, world }) => {
    const tab = await visit({ microphone });
    await tab.call(provider, transport);
    expect(tab.network.droppedPackets > 0).toBe(transport === 'WebSocket');

    await test.step('approve', async () => {
      await tab.askAloud();
      const beforeRequest = await tab.loudSeconds();
      await expect(tab.transcript).toContainText(REQUEST, { ignoreCase: true });
      await expect(tab.card).toContainText('book_session on records');
      await expect(tab.card).toContainText('Microphone paused');
      await expect(tab.callState).toHaveText('Microphone paused');
      await tab.hears(0.5, beforeRequest);
      const beforeAnswer = await tab.quiet();
      expect(await world.calls()).toEqual([]);

      await tab.press('Approve');
      await expect(tab.steps).toContainText(/Approved.*It ran.*booked/);
      await expect(tab.replies.last()).toContainText(BOOKED);
      await tab.hears(0.5, beforeAnswer);
      expect(await world.calls()).toEqual([BOOKING]);
    });

    await test.step('deny', async () => {
      await tab.askAloud();
      await tab.press('Deny');
      await expect(tab.steps.nth(1)).toContainText(/Denied.*Nothing ran/);
      await expect(tab.replies.last()).toContainText('The request was denied');
    });

    await test.step('hang up', async () => {
      await tab.askAloud();
      await tab.press('Hang up');
      await expect(tab.steps.nth(2)).toContainText(/Cancelled.*Nothing ran/);
      await expect.poll(world.connections).toBe(0);
    });

    expect(await world.calls()).toEqual([BOOKING]);
  });
}
