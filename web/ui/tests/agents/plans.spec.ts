import { client, inSettings, tabTo } from '../app/helpers';
import { inspect } from '../console/inspect';
import { anotherTab, expect, test } from '../support/fixtures';
import type { Tab } from '../support/tab';
import { books, calls, proposes, says, step } from './scripts';

const tile = ({ page }: Tab, name: string) => page.getByRole('article', { name, exact: true });
const cardOf = (tab: Tab, agent: string) => tab.card.filter({ hasText: `Asked by ${agent}` });
const button = (within: ReturnType<typeof tile>, name: string) => within.getByRole('button', { name, exact: true });

test.describe(() => {
  test.use({ settings: { limits: { agent_card: '8s' } } });

  test('in a plan of three agents and the assistant itself, only the approved calls run', async ({ visit, world }) => {
    const notes = (text: string) => calls(text, 'records__echo', { note: text });
    await world.script(
      'lead',
      proposes(
        'plan my week',
        'The week',
        step('a', 'secretary', 'Book', 'Book Monday.'),
        step('b', 'researcher', 'Research', 'Note the sources.'),
        step('c', 'librarian', 'Borrow', 'Note the loans.'),
        step('d', 'lead', 'Sum up', 'Note the summary.', 'a'),
      ),
      says('The week is planned.', 'has ended'),
      says('Noted.', '"note"'),
      notes('the summary'),
      calls('also Friday', 'records__book_session', { day: 'Friday' }),
      says('Ready.'),
    );
    await world.script('secretary', books('Monday'), says('Booked.'));
    await world.script('researcher', notes('the sources'), says('I went without.'));
    await world.script('librarian', notes('the loans'), says('I carried on.'));
    const learner = await client(world, 'learner');

    const tab = await visit();
    await tab.choose('lead');
    await tab.type('plan my week');
    const plan = tile(tab, 'Plan: The week');
    await expect(plan).toContainText('Proposed plan');
    const second = await anotherTab(tab, tab.network.url);
    await second.press('Approvals');
    await tab.pressUntilTaken(tab.button('Start'));

    // Only the librarian's card may run out, however slow the machine is.
    async function keepAlive() {
      for (const { id, requester, expires_at } of (await learner.get('approvals?state=pending')).approvals) {
        if (requester !== 'Librarian' && Date.parse(expires_at) - Date.now() < 4000)
          await learner.post(`approvals/${id}/extend`, {});
      }
    }
    const keeper = setInterval(() => keepAlive().catch(() => {}), 1000); // a card may end between the two requests

    try {
      const waiting = second.page.getByRole('region', { name: 'Waiting for you' });
      for (const agent of ['Librarian', 'Secretary', 'Researcher']) await expect(waiting).toContainText(agent);
      await expect(tile(tab, 'Book')).toContainText('Waiting for your approval');
      await expect(plan.locator(cardOf(tab, 'Secretary'))).toContainText('Monday');
      const [book, research] = [await tile(tab, 'Book').boundingBox(), await tile(tab, 'Research').boundingBox()];
      expect(research!.x).toBeGreaterThan(book!.x + book!.width);
      expect(await world.calls()).toEqual([]);

      await button(cardOf(tab, 'Researcher'), 'Deny').click();
      await waiting.locator('.item', { hasText: 'Secretary' }).getByRole('button').click();
      await expect(cardOf(second, 'Secretary')).toBeFocused();
      await second.pressUntilTaken(button(cardOf(second, 'Secretary'), 'Approve'));
      await expect(tile(tab, 'Book')).toContainText(/Done.*Approved.*It ran/);

      await test.step('the assistant asks too: in its reply to a message, and in a step of its own', async () => {
        await expect(plan.locator(cardOf(tab, 'Lead'))).toBeVisible();
        await tab.type('also Friday');
        await tab.pressUntilTaken(button(tab.card.filter({ hasText: 'Friday' }), 'Approve'));
        await expect.poll(world.calls).toHaveLength(2);
        await expect(plan).toHaveAttribute('data-status', 'running');
        await tab.pressUntilTaken(button(cardOf(tab, 'Lead'), 'Approve'));
      });
      await expect(tab.replies.last()).toContainText('The week is planned.');
    } finally {
      clearInterval(keeper);
    }

    await tab.page.reload();
    await expect(plan).toContainText('4 of 4 done');
    await expect(tile(tab, 'Research').locator('.step[data-tone=bad]')).toContainText(/Denied.*Nothing ran/);
    await expect(tile(tab, 'Borrow').locator('.step[data-tone=bad]')).toContainText(/Timed out.*Nothing ran/);
    await expect(tile(tab, 'Borrow')).toContainText('I carried on.');
    expect(await world.calls()).toEqual([
      'book_session {"day":"Monday"}',
      'book_session {"day":"Friday"}',
      'echo {"note":"the summary"}',
    ]);
  });
});

test('a build can be followed, retried and stopped in every view, and axe-core finds nothing', async ({
  visit,
  world,
}) => {
  await world.script(
    'lead',
    proposes(
      'Get me ready',
      'Get ready for the biology exam',
      step('topics', 'researcher', 'Find weak topics', 'Go through this term’s quizzes.'),
      step('tutor', 'secretary', 'Book a tutor', 'Book a session on Monday.'),
      step('books', 'librarian', 'Reserve the textbook', 'Ask the library for a copy.'),
      step('cards', 'lead', 'Write flash cards', 'Write twenty cards on the weak topics.', 'topics'),
      step('reading', 'researcher', 'Pick the reading', 'Choose the chapters to read.', 'books'),
    ),
    calls('twenty cards', 'agents__delegate', { assistant: 'secretary', task: 'Book Friday for a review.' }),
    says('Twenty cards are ready.', 'has ended'),
    says('Tell me if anything is missing.'),
  );
  await world.script('researcher', says('Cell division and enzymes cost you the most marks.'));
  await world.script('secretary', books('Monday'), books('Friday'), says('Booked.'));
  await world.script(
    'librarian',
    calls('a copy', 'records__check_library', {}),
    calls('closed', 'agents__give_up', { reason: 'Try again after nine.' }),
  );
  const tab = await visit();
  const { page } = tab;
  await tab.choose('lead');
  await tab.type('Get me ready for the biology exam');
  await expect(tile(tab, 'Pick the reading')).toContainText('Needs: Reserve the textbook');
  await inspect(page, 'plan-proposed');
  await tabTo(page, tab.button('Start'), 'Shift+Tab');
  await expect(tab.button('Start')).toBeEnabled();
  await page.keyboard.press('Enter');
  await expect(page.locator('.plan')).toBeFocused();

  const nested = tile(tab, 'Write flash cards').getByRole('article', { name: 'Agent: Secretary' });
  await expect(nested).toContainText('Waiting for your approval');
  await expect(tile(tab, 'Pick the reading')).toContainText('Blocked');
  await expect(tab.card).toHaveCount(2);
  await expect(page.locator('.cards > [aria-live=assertive]')).toContainText('Asked by Secretary.');
  await expect(tab.steps.filter({ hasText: /propose_plan|delegate|give_up/ })).toHaveCount(0);
  await inspect(page, 'plan-building');

  await test.step('a card that other work shifts takes no click', async () => {
    const approve = button(tab.card.filter({ hasText: 'Monday' }), 'Approve');
    await expect(approve).toBeEnabled();
    await approve.evaluate(async (element: HTMLElement) => {
      // Room on both sides, so that it moves whether or not the transcript keeps to its end.
      element.closest<HTMLElement>('.work')!.style.marginBlock = '60px';
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      element.click();
    });
    await expect(tab.card.filter({ hasText: 'Monday' })).toContainText('press again');
    await page.locator('.work').evaluate((work) => work.removeAttribute('style'));
  });

  await nested.getByRole('button', { name: 'Stop' }).click();
  await expect(nested).toContainText(/Stopped.*Cancelled/);

  await tab.press('Immersive view');
  await expect(page.locator('.cards').locator(tab.card)).toContainText('Asked by Secretary');
  await tab.press('Approve');
  await expect(tile(tab, 'Book a tutor')).toContainText('Done');
  await inspect(page, 'plan-immersive');
  await tab.press('Immersive view');

  await world.script('librarian', books('Friday'), calls('', 'records__echo', { title: 'Biology' }));
  await tab.pressUntilTaken(button(tile(tab, 'Reserve the textbook'), 'Retry'));
  await expect(cardOf(tab, 'Librarian')).toBeVisible();
  await inSettings(tab, (dialog) => dialog.getByLabel('Language').selectOption('ar'));
  await inspect(page, 'plan-arabic');
  await page.locator('.plan > header button').click();
  await expect(page.locator('.plan')).toHaveAttribute('data-status', 'stopped');
  await expect(page.locator('.card')).toHaveCount(0);
  expect(await world.calls()).toEqual(['check_library {}', 'book_session {"day":"Monday"}']);
});
