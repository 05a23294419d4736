import { books, proposes, says, step } from '../agents/scripts';
import { BOOKING } from '../support/tab';
import { expect, inspect, test } from './fixtures';

test('plans and forms work in the bubble, which fetches them only then', async ({ course, partner, world, ran }) => {
  const booking = proposes('my week', 'The week', step('a', 'secretary', 'Book a tutor', 'Book Monday.'));
  const room = { when: 'a room', calls: [{ name: 'records__reserve_room', arguments: {} }] };
  await world.script('lead', says('Done.', 'has ended'), booking, room, says('Ready.'));
  await world.script('secretary', books('Monday'), says('Booked.'));
  const fetched: string[] = [];
  course.page.on('request', (request) => /\/(Work|QuestionCard)-/.test(request.url()) && fetched.push(request.url()));
  const tab = await course.open(partner.page({ assistant: 'lead' }));
  const plan = tab.page.locator('.plan').last();
  await expect(tab.textBox).toBeVisible();
  expect(fetched).toEqual([]);

  await tab.type('plan my week');
  await tab.press('Dismiss');
  await expect(plan).toContainText('Dismissed');
  await tab.type('plan my week');
  await expect(plan).toContainText('Proposed plan');
  await plan.locator('h2').hover();
  await tab.pressUntilTaken(tab.button('Start'));
  await expect(tab.card).toContainText('Asked by Secretary');
  await inspect(course, tab, 'bubble-agent');
  await tab.card.getByRole('timer').hover();
  await tab.pressUntilTaken(tab.button('Approve'));
  await expect(tab.replies.last()).toContainText('Done.');
  expect(await ran()).toEqual([BOOKING]);

  await tab.type('a room');
  await expect(tab.page.getByLabel('Seats')).toBeVisible();
  await inspect(course, tab, 'bubble-form');
  expect(fetched).toHaveLength(2);
});
