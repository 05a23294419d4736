import { readFileSync } from 'node:fs';
import { inspect } from '../console/inspect';
import { anotherTab, expect, test } from '../support/fixtures';
import { BOOKED, BOOKING, REQUEST } from '../support/tab';
import { expectOver, inSettings, tabTo } from './helpers';

test('the whole flow works by keyboard, and other tabs and devices stay in step', async ({ device, world }) => {
  const signIn = await device();
  const [tab, phone] = [await signIn(), await signIn()];
  const { page } = tab;
  const history = phone.page.getByRole('region', { name: 'History' });
  await phone.press('Approvals');
  await expect(phone.page.getByText('Nothing is waiting for you.')).toBeVisible();

  await tabTo(page, tab.textBox);
  await page.keyboard.type(`${REQUEST}\n`);
  await expect(page.locator('.cards > [aria-live=assertive]')).toContainText(
    'Approval needed: book_session, on records.',
  );
  await expect(tab.textBox).toBeFocused();
  await expect(phone.page).toHaveTitle('Approval needed · Sayso');
  await expect(phone.page.getByRole('region', { name: 'Waiting for you' })).toContainText('book_session');

  const second = await anotherTab(tab, page.url());
  await expect(second.card).toBeVisible();
  await second.page.reload(); // it did not ask, so the card outlives it
  await expect(second.card).toHaveAttribute('data-approval', (await tab.card.getAttribute('data-approval'))!);
  await second.press('Settings');
  await second.press('Review');
  await expect(second.card).toBeFocused();

  await tabTo(page, tab.button('Approve for this conversation'), 'Shift+Tab');
  await expect(tab.button('Approve for this conversation')).toBeEnabled();
  await page.keyboard.press('Enter');
  await expect(page.getByRole('region', { name: 'Requests for approval' })).toBeFocused();
  for (const one of [tab, second]) await expect(one.replies).toContainText(BOOKED);
  await expect(second.button('1 tool allowed')).toBeVisible();
  await expect(history).toContainText(/book_session.*Approved for this conversation.*It ran/);
  await expect(phone.page).toHaveTitle('Sayso');
  expect(await world.calls()).toEqual([BOOKING]);
  await phone.press('Open the conversation');
  await expect(phone.replies).toContainText(BOOKED);

  await test.step('export and delete', async () => {
    for (const format of ['Markdown', 'JSON']) {
      await tab.press('Conversation options');
      const [download] = await Promise.all([page.waitForEvent('download'), tab.press(`Export as ${format}`)]);
      expect(readFileSync(await download.path(), 'utf8')).toContain(REQUEST);
    }
    await tab.press('Conversation options');
    await tab.press('Delete conversation');
    await page.getByRole('dialog').getByRole('button', { name: 'Delete conversation' }).click();
    await expect(tab.transcript).toBeHidden();
    await phone.page.evaluate(() => dispatchEvent(new Event('focus')));
    for (const one of [tab, phone])
      await expect(one.page.getByText('Your conversations will be kept here.')).toBeVisible();
    await expect(phone.transcript).toBeHidden();
  });
});

for (const language of ['en', 'ar']) {
  test(`every view holds a card, and axe-core finds nothing: ${language}`, async ({ visit, world }) => {
    const tab = await visit();
    const { page } = tab;
    const card = page.locator('.card');
    const icon = (name: string) => page.locator(`button:has(.icon-${name})`).first();
    const look = (name: string) => inspect(page, `app-${language}-${name}`);
    const lookAtDialog = async (name: string) => {
      await expect(page.getByRole('dialog')).toBeVisible();
      await look(name);
      await page.keyboard.press('Escape');
    };
    const ask = async (text: string) => {
      await page.getByRole('textbox').fill(text);
      await icon('send').click();
      await expect(card).toBeVisible();
    };

    await inSettings(tab, (dialog) => dialog.getByLabel('Language').selectOption(language));
    await expect(page.locator('html')).toHaveAttribute('dir', language === 'ar' ? 'rtl' : 'ltr');
    await expect(page.locator('.disclosure')).toContainText(language === 'ar' ? 'تُرجمت' : 'You are talking to an AI');
    await look('welcome');

    await ask(REQUEST);
    await card.locator('.grant').click();
    await expect(tab.replies).toContainText(BOOKED);
    await tab.steps.locator('summary').click();
    await ask('echo {"to":"أحمد 10 - 20 علي","amount":5}');
    await look('card');

    await test.step('right-to-left words do not move their neighbours', async () => {
      await card.locator('.caption button').click();
      const lefts = await card.locator('pre').evaluate((pre) => {
        const found: number[] = [];
        const walker = document.createTreeWalker(pre, NodeFilter.SHOW_TEXT);
        const range = new Range();
        for (let node = walker.nextNode(); node; node = walker.nextNode()) {
          for (const { index } of node.textContent!.matchAll(/[!-~]|\p{sc=Arabic}+/gu)) {
            range.setStart(node, index);
            range.setEnd(node, index + 1);
            found.push(range.getBoundingClientRect().left);
          }
        }
        return found;
      });
      expect(lefts.length).toBeGreaterThan(20);
      expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
    });

    await card.locator('footer button').click(); // more time
    await icon('history').click();
    await expect(page.locator('dialog .step')).toBeVisible();
    await lookAtDialog('approvals');
    await icon('settings').click();
    await lookAtDialog('settings');

    await card.locator('footer button').click();
    await icon('expand').click();
    await expectOver(card, page.locator('.stage'));
    await look('immersive');
    await card.locator('.primary').click();
    await expect(tab.steps).toHaveAttribute('data-tone', 'good');
    await icon('expand').click();

    await inSettings(tab, (dialog) => dialog.getByRole('checkbox').first().uncheck());
    await expect(tab.replies).toHaveCount(1);
    await expect(page.locator('.message.user')).toHaveCount(0);
    await look('no-transcript');
    await ask('echo {}');
    await expectOver(card, page.locator('.stage'));
    await card.locator('.choices > :last-child').click();
    await expect(tab.steps).toHaveAttribute('data-tone', 'bad');
    expect(await world.calls()).toHaveLength(2);

    await icon('more').click();
    await look('menu');
    await page.locator('.options .bad').click();
    await lookAtDialog('delete');
    await icon('key').click();
    await page.locator('dialog button:has(.icon-plus)').click();
    await lookAtDialog('connections');
    await icon('signOut').click();
    await expect(page.locator('.gate a')).toHaveAttribute('href', 'console');
    await look('signed-out');
  });
}
