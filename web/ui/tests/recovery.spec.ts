import { expect, test } from './support/fixtures';
import { unplugMicrophone } from './support/probes';
import { speech } from './support/sound';
import { BOOKED, BOOKING, REQUEST, type Tab } from './support/tab';
import type { World } from './support/world';

const CALL_SOCKET = /\/socket/;
const EVENTS = /\/events/;

async function approveInText(tab: Tab, world: World) {
  await expect(tab.callBar).toBeHidden();
  await expect(tab.textBox).toBeFocused();
  expect(await world.calls()).toEqual([]);
  await tab.press('Approve');
  await expect(tab.replies.last()).toContainText(BOOKED);
  expect(await world.calls()).toEqual([BOOKING]);
}

test('when the provider is killed with a card open, the card is approved in text chat', async ({ visit, world }) => {
  const tab = await visit({ microphone: speech(REQUEST) });
  await tab.call('xai');
  await tab.askAloud();
  await world.kill('xai');
  await expect(tab.notice).toContainText(/voice service failed.*xAI/);
  await approveInText(tab, world);
});

test('when the call cannot be restored, the card is approved in text chat', async ({ visit, world }) => {
  const tab = await visit();
  await tab.call('offline');
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  tab.network.udp = false;
  tab.network.block(CALL_SOCKET);
  await expect(tab.callState).toHaveText('Reconnecting');
  await expect(tab.notice).toContainText('audio cannot get through');
  await approveInText(tab, world);
});

test('a call moves to the socket when WebRTC dies, and resumes when the socket drops', async ({ visit, world }) => {
  const tab = await visit({ microphone: speech(REQUEST) });
  await tab.call('xai');
  await tab.askAloud();
  tab.network.udp = false;
  await expect(tab.callBar).toContainText('WebSocket');

  tab.network.block(CALL_SOCKET);
  await expect(tab.callState).toHaveText('Reconnecting');
  tab.network.refuse = undefined;
  await expect(tab.callState).toHaveText('Microphone paused');

  const beforeAnswer = await tab.quiet();
  await tab.press('Approve');
  await expect(tab.replies.last()).toContainText(BOOKED);
  await tab.hears(0.5, beforeAnswer);
  await tab.askAloud();
  expect(await world.calls()).toEqual([BOOKING]);
  expect(await world.connections()).toBe(1);
});

test('F16: with WebSockets refused, the learner is told and text chat works', async ({ visit, world }) => {
  const tab = await visit({ prepare: ({ network }) => network.block(/./) });
  await tab.press('Start call');
  await expect(tab.notice).toContainText('audio cannot get through');
  await expect(tab.textBox).toBeFocused();
  await tab.type(REQUEST);
  await tab.press('Approve');
  await expect(tab.replies.last()).toContainText(BOOKED);

  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  await tab.page.reload();
  await expect(tab.steps.nth(1)).toContainText(/Cancelled.*Nothing ran/, { timeout: 8000 }); // sooner than by the server's own 10 s
  expect(await world.calls()).toEqual([BOOKING]);
});

test('F3: a card raised while the event stream is down appears once, and can be answered', async ({ visit, world }) => {
  const tab = await visit();
  await tab.call('offline');
  await tab.page.route(EVENTS, (route) => route.abort());
  tab.network.block(EVENTS);
  await expect(tab.page.getByText('Reconnecting…')).toBeVisible();
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();

  await tab.page.unroute(EVENTS);
  tab.network.refuse = undefined;
  await expect(tab.transcript.getByText(REQUEST)).toHaveCount(1);
  await expect(tab.card).toHaveCount(1);
  await tab.press('Approve');
  await expect(tab.replies.last()).toContainText(BOOKED);
  expect(await world.calls()).toEqual([BOOKING]);
});

for (const [microphone, explanation] of [
  ['blocked', 'The microphone is blocked'],
  ['missing', 'No microphone was found'],
] as const) {
  test(`a ${microphone} microphone is explained, starts no call, and leaves the text box`, async ({ visit }) => {
    const tab = await visit(
      microphone === 'blocked' ? { microphone } : { prepare: ({ page }) => page.addInitScript(unplugMicrophone) },
    );
    const requests: string[] = [];
    tab.page.on('request', (request) => requests.push(request.url()));
    await tab.choose('xai');
    await tab.press('Start call');
    await expect(tab.notice).toContainText(explanation);
    await expect(tab.textBox).toBeFocused();
    await tab.page.keyboard.type('help\n');
    await expect(tab.replies).toContainText('You can say');
    expect(requests.filter((url) => url.includes('/calls'))).toEqual([]);
  });
}
