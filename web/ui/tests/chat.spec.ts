import { anotherTab, expect, test } from './support/fixtures';
import { REQUEST } from './support/tab';

test('the link signs in and leaves the address bar; a bad one, or none, says so', async ({ visit }) => {
  const tab = await visit();
  await expect(tab.textBox).toBeVisible();
  expect(tab.page.url()).toBe(tab.network.url);

  const other = await anotherTab(tab, tab.network.url);
  await other.press('Sign out');
  await expect(tab.page.getByRole('heading')).toHaveText('You are signed out');
  await tab.page.reload();
  await expect(tab.page.getByRole('heading')).toHaveText('You are signed out');

  await tab.page.goto(`${tab.network.url}#token=stale`);
  await expect(tab.page.getByRole('heading')).toHaveText('Your sign-in has expired');
  expect(tab.page.url()).toBe(tab.network.url);
});

test('the command demo says what it is, and its threads survive a reload', async ({ visit }) => {
  const tab = await visit();
  const disclosure = tab.page.getByText('This is a command demo, not a language model.');
  await expect(disclosure).toBeVisible();
  await tab.press('check the library');
  await expect(tab.textBox).toHaveValue('check the library');
  await tab.page.keyboard.press('Enter');
  await expect(tab.steps).toContainText(/check_library.*Failed.*the library is closed/);
  await expect(disclosure).toBeVisible();

  await tab.choose('writer');
  await expect(disclosure).toBeHidden();
  await expect(tab.button('Start call')).toBeHidden();
  await tab.type('help');
  await expect(tab.replies).toContainText('You can say');
  await tab.page.reload();
  await expect(tab.replies).toContainText('You can say');

  await tab.page.getByRole('navigation').getByText('check the library').click();
  await expect(tab.page.getByRole('heading', { level: 1 })).toHaveText('Offline tutor');
  await expect(tab.steps).toContainText('Failed');
  await tab.press('New conversation');
  await expect(tab.transcript).toBeHidden();
});

test('a reply streams until it is stopped', async ({ visit }) => {
  const tab = await visit();
  await tab.choose('writer');
  await tab.type('tell me a story');
  await expect(tab.replies).toContainText('It went on and on and on');
  await tab.press('Stop');
  await expect(tab.replies).toContainText('Interrupted');
  await expect(tab.button('Stop')).toBeHidden();

  const told = (await tab.replies.textContent())!;
  await tab.page.reload();
  await expect(tab.replies).toHaveText(told);
});

test('F5: typing instead of answering cancels the card, and the thread goes on', async ({ visit, world }) => {
  const tab = await visit();
  await tab.choose('writer');
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  await tab.type('help');
  await expect(tab.steps).toContainText(/Cancelled.*Nothing ran/);
  await expect(tab.replies.last()).toContainText('You can say');

  await tab.page.reload();
  await tab.type('book a session on Friday');
  await tab.press('Approve');
  await expect(tab.steps.nth(1)).toContainText('It ran');
  expect(await world.calls()).toEqual(['book_session {"day":"Friday"}']);
});

test('a link replaces someone else’s sign-in only with a yes', async ({ visit, world }) => {
  const { page, network } = await visit();
  const stored = () => page.evaluate(() => localStorage.getItem('sayso.token'));
  const [own, other] = [await stored(), await world.token('mallory')];
  for (const [answer, kept] of [
    ['dismiss', own],
    ['accept', other],
  ] as const) {
    await page.goto('about:blank');
    const asked = page.waitForEvent('dialog');
    await page.goto(`${network.url}#token=${other}`, { waitUntil: 'commit' });
    expect((await asked).message()).toContain('mallory');
    await (await asked)[answer]();
    await expect(page.getByRole('textbox')).toBeVisible();
    expect(await stored()).toBe(kept);
  }
});
