import { expect, test } from './support/fixtures';
import { speech } from './support/sound';
import { REQUEST } from './support/tab';

test('the link that the demo prints opens a working call', async ({ visit, world }) => {
  const tab = await visit({ microphone: speech(REQUEST) });
  await tab.page.goto(await world.demo());
  await expect(tab.button(REQUEST)).toBeVisible();
  await tab.call();
  await tab.askAloud();
  await tab.hears(0.5, 0);
  await tab.press('Approve');
  await expect(tab.steps).toContainText(/book_session on planner.*Approved.*It ran/);
});
