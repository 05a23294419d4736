import { inspect } from './console/inspect';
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

test('the demo delegates in a call, and the agent’s card leaves the microphone on', async ({ visit, world }) => {
  const tab = await visit();
  await tab.page.goto(await world.demo());
  await tab.call();
  await tab.type(`ask the secretary to ${REQUEST}`);
  const activity = tab.page.getByRole('article', { name: 'Agent: Secretary' });
  await expect(activity).toContainText('Waiting for your approval');
  await expect(activity.locator(tab.card)).toContainText(/Asked by Secretary.*book_session.*No answer means no/);
  await expect(tab.page.getByText('Microphone paused')).toHaveCount(0);
  await inspect(tab.page, 'activity');
  await tab.pressUntilTaken(tab.button('Approve'));
  await expect(activity).toContainText(/Done.*book_session on planner.*Approved.*It ran/);
});
