import { expect, test } from './support/fixtures';
import { speech } from './support/sound';
import { BOOKED, BOOKING, REQUEST } from './support/tab';

test('the avatar’s video plays, with the card over it', async ({ visit, world }) => {
  const tab = await visit({ microphone: speech(REQUEST) });
  const video = tab.page.getByLabel('The assistant’s avatar');
  const frames = () =>
    video.evaluate((element: HTMLVideoElement) => element.getVideoPlaybackQuality().totalVideoFrames);
  await tab.call('anam');
  await tab.askAloud();

  const framesAtCard = await frames();
  await expect.poll(frames).toBeGreaterThan(framesAtCard + 20);
  const [picture, card] = [(await video.boundingBox())!, (await tab.card.boundingBox())!];
  expect(card.x).toBeGreaterThanOrEqual(picture.x);
  expect(card.y).toBeGreaterThanOrEqual(picture.y);
  expect(card.x + card.width).toBeLessThanOrEqual(picture.x + picture.width);
  expect(card.y + card.height).toBeLessThanOrEqual(picture.y + picture.height);

  await tab.hears(0.5, 0);
  const beforeAnswer = await tab.quiet();
  await tab.press('Approve'); // a click lands only on what is on top
  await expect(tab.replies.last()).toContainText(BOOKED);
  await tab.hears(0.5, beforeAnswer);
  expect(await world.calls()).toEqual([BOOKING]);
});

test('on the socket, the avatar’s call is audio only', async ({ visit }) => {
  const tab = await visit();
  await tab.call('anam', 'WebSocket');
  await expect(tab.callBar).toContainText('audio only');
  await expect(tab.page.locator('video')).toHaveCount(0);
  await tab.type('help');
  await tab.hears(0.5, 0);
});
