import { inspect } from '../console/inspect';
import { expect, test } from '../support/fixtures';
import { BOOKING, REQUEST } from '../support/tab';
import { client, expectOver, inSettings } from './helpers';

declare global {
  interface Window {
    allowMicrophone(): void;
    contexts: AudioContext[];
  }
}

/** Holds the first request for the microphone, as its prompt does. */
function promptForMicrophone() {
  const allowed = new Promise<void>((resolve) => (window.allowMicrophone = resolve));
  const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
  if (open) navigator.mediaDevices.getUserMedia = (constraints) => allowed.then(() => open(constraints));
}

/** Chromium lets a capturing page play, so this stands in for a browser that wants a click first. */
function blockPlayback() {
  HTMLMediaElement.prototype.play = new Proxy(HTMLMediaElement.prototype.play, {
    apply: (play, element) =>
      window.event?.type === 'click' ? play.call(element) : Promise.reject(new DOMException('', 'NotAllowedError')),
  });
  window.contexts = [];
  window.AudioContext = new Proxy(AudioContext, {
    construct: (Context) => window.contexts[window.contexts.push(new Context()) - 1]!,
  });
}

test('F19: "Try it" greets after a slow prompt; the call goes immersive, and gains an avatar by failover', async ({
  visit,
  world,
}) => {
  const admin = await client(world, 'admin', 'admin');
  await admin.post('admin/assistants', {
    name: 'tutor',
    title: 'Tutor',
    greeting: 'Hello, what shall we work on?',
    voices: [{ provider: 'xai' }, { provider: 'anam' }],
    attachments: [{ connector_id: (await admin.get('admin/connectors')).connectors[0].id }],
  });
  const tab = await visit({ prepare: ({ page }) => page.addInitScript(promptForMicrophone) });
  const { page, network } = tab;
  await page.emulateMedia({ reducedMotion: 'no-preference' });

  await expect(tab.textBox).toBeVisible(); // a page that is still starting would clear the next link's fragment
  await page.goto('about:blank');
  page.once('dialog', (question) => question.accept()); // the admin takes the learner's place
  await page.goto(`${network.url}#token=${admin.token}&assistant=tutor`);
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Tutor');
  await expect(page.getByRole('link', { name: 'Admin console' })).toBeVisible();
  await page.goto('about:blank');
  await page.goto(`${network.url}#assistant=tutor&call=1`);
  await expect(page.getByRole('button', { name: 'Start call' })).toBeVisible();
  await expect(tab.callBar).toBeHidden(); // another site's link starts nothing
  await page.goto(new URL('/console#/assistants', network.url).href);
  const tryIt = await page.getByRole('link', { name: 'Try it Tutor', exact: true }).getAttribute('href');
  await page.goto(new URL(tryIt!, network.url).href);
  await expect(tab.callState).toHaveText('Waiting for the microphone');
  await tab.press('Immersive view');
  expect(await world.connections()).toBe(0);

  const loudest = page.locator('.stage .orb').evaluate(async (orb: HTMLElement) => {
    while (!(Number(orb.style.getPropertyValue('--level')) > 0.2)) await new Promise(requestAnimationFrame);
  });
  await page.evaluate(() => window.allowMicrophone());
  await tab.hears(0.5, 0);
  await loudest;
  await expect(page.getByRole('log', { name: 'Captions' })).toContainText('Hello, what shall we work on?');
  await page.emulateMedia({ reducedMotion: 'reduce' });
  await inspect(page, 'app-call-immersive');

  await test.step('another microphone takes over, and stays muted', async () => {
    await tab.press('Mute');
    await tab.press('Conversations');
    await inSettings(tab, (dialog) => dialog.getByLabel('Microphone').selectOption({ index: 2 }));
    await expect
      .poll(() => page.evaluate(() => window.microphones.map(({ track }) => `${track.readyState} ${track.enabled}`)))
      .toEqual(['ended false', 'live false']);
  });

  await world.kill('xai');
  const video = page.getByLabel('The assistant’s avatar');
  await expect
    .poll(() => video.evaluate((element: HTMLVideoElement) => element.getVideoPlaybackQuality().totalVideoFrames))
    .toBeGreaterThan(5);
  await tab.type(REQUEST);
  await expect(tab.card).toContainText('Microphone paused');
  await expectOver(tab.card, video);
  await inspect(page, 'app-call-avatar');
  await tab.press('Approve');
  await expect(tab.steps).toContainText('It ran');
  expect(await world.calls()).toEqual([BOOKING]);
});

test('F16, F19: blocked sound can be turned on over either transport, and a wait leaves no socket idle', async ({
  visit,
  world,
}) => {
  const tab = await visit({ prepare: ({ page }) => page.addInitScript(blockPlayback) });
  const { page } = tab;
  const beating = new Set<string>();
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => payload.includes('"heartbeat"') && beating.add(socket.url())),
  );
  await tab.call('xai');
  await tab.type('help');
  await expect(tab.replies).toContainText('You can say');
  await expect(tab.callState).toHaveText('Your browser has blocked the sound');
  expect(await tab.loudSeconds()).toBe(0);
  await tab.press('Turn sound on');
  await tab.type(REQUEST);
  await tab.hears(0.3, 0);
  await expect(tab.callState).toHaveText('Microphone paused');

  tab.network.udp = false;
  beating.clear();
  await expect(tab.callBar).toContainText('WebSocket');
  await page.evaluate(() => window.contexts[0]!.suspend());
  await expect(tab.callState).toHaveText('Your browser has blocked the sound');
  await inspect(page, 'app-call-silenced');
  await tab.press('Turn sound on');
  await expect(tab.callState).toHaveText('Microphone paused');
  await expect.poll(() => beating.size, { timeout: 25_000 }).toBe(2); // sooner than a proxy's 30 s

  const before = await tab.loudSeconds();
  await tab.press('Approve');
  await tab.hears(0.3, before);
  await expect.poll(world.calls).toEqual([BOOKING]);
  expect(await world.connections()).toBe(1);
});
