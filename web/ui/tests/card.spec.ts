import { anotherTab, expect, test } from './support/fixtures';
import { BOOKED, BOOKING, REQUEST } from './support/tab';

test('F3: other tabs show the card with the true time left, and any of them can answer', async ({ visit, world }) => {
  const first = await visit();
  await first.call('offline');
  await first.type(REQUEST);
  const id = (await first.card.getAttribute('data-approval'))!;
  await expect.poll(() => first.secondsLeft()).toBeLessThan(42);

  const sameThread = await anotherTab(first, first.page.url());
  const wrongClock = await visit({
    prepare: ({ page }) => page.addInitScript(() => void (Date.now = () => new Date().getTime() + 3_600_000)),
  });
  await expect(wrongClock.card).toContainText('From another conversation');
  for (const tab of [sameThread, wrongClock]) {
    await expect(tab.card).toHaveAttribute('data-approval', id);
    await expect
      .poll(async () => Math.abs((await tab.secondsLeft()) - (await first.secondsLeft())))
      .toBeLessThanOrEqual(1);
  }

  const before = await first.secondsLeft();
  await sameThread.press('More time');
  await expect.poll(() => first.secondsLeft()).toBeGreaterThan(before);

  await wrongClock.press('Approve');
  for (const tab of [first, sameThread, wrongClock]) await expect(tab.steps).toContainText(/Approved.*It ran/);
  expect(await world.calls()).toEqual([BOOKING]);
});

test('F3: reloading or closing the page of a call cancels its card', async ({ visit, world }) => {
  const tab = await visit();
  const soonerThanADrop = { timeout: 8000 };
  await tab.call('xai');
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  await tab.page.reload();
  await expect(tab.steps).toContainText(/Cancelled.*Nothing ran/, soonerThanADrop);
  await expect(tab.button('Approve')).toHaveCount(0);

  const other = await anotherTab(tab, tab.page.url());
  await tab.press('Start call');
  await expect(tab.callState).toHaveText('Listening');
  await tab.type(REQUEST);
  await expect(other.card).toBeVisible();
  await tab.page.close();
  await expect(other.steps.nth(1)).toContainText(/Cancelled.*Nothing ran/, soonerThanADrop);
  await expect.poll(world.connections).toBe(0);
  expect(await world.calls()).toEqual([]);
});

test('a press meant for something else approves nothing', async ({ visit, world }) => {
  const tab = await visit();
  const { page } = tab;
  const decisions: string[] = [];
  page.on('request', (request) => request.url().endsWith('/decision') && decisions.push(request.postData()!));
  const approve = tab.button('Approve').last();

  await test.step('a click in the instant that a card appears, or takes the place of another', async () => {
    await page.evaluate(() => {
      let shown = 0;
      new MutationObserver(() => {
        const buttons = document.querySelectorAll<HTMLElement>('.card .primary');
        if (buttons.length !== shown) buttons[0]?.click();
        shown = buttons.length;
      }).observe(document.body, { childList: true, subtree: true });
    });
    await tab.type(`${REQUEST} and book a session on Friday`);
    await expect(tab.card).toHaveCount(2);
    await expect(tab.textBox).toBeFocused();
    await expect(approve).toBeEnabled();
    await tab.card.filter({ hasText: 'Friday' }).getByRole('button', { name: 'Deny' }).click();
    await expect(tab.card).toHaveCount(1);
    await expect(approve).toBeEnabled();
  });

  await test.step('a key that was already held down', async () => {
    await tab.textBox.focus();
    await page.keyboard.down('Enter');
    await approve.focus();
    await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await expect(approve).toBeEnabled();
  });
  expect(decisions).toEqual(['{"decision":"deny"}']);

  await page.keyboard.press('Enter');
  await expect(tab.replies.last()).toContainText(BOOKED);
  expect(await world.calls()).toEqual([BOOKING]);
});

test('a grant skips the card until it is revoked', async ({ visit, world }) => {
  const tab = await visit();
  await tab.type(REQUEST);
  await tab.press('Approve for this conversation');
  await expect(tab.replies).toContainText(BOOKED);
  await tab.type(REQUEST);
  await expect(tab.replies).toHaveCount(2);

  await tab.page.reload();
  await tab.press('1 tool allowed');
  await expect(tab.page.getByRole('region', { name: 'Allowed in this conversation' })).toContainText(
    'book_session on records',
  );
  await tab.press('Revoke');
  await expect(tab.button('Revoke')).toBeHidden();
  await tab.press('Close');
  await expect(tab.button('1 tool allowed')).toBeHidden();
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  expect(await world.calls()).toEqual([BOOKING, BOOKING]);
});

test('F26: hostile arguments are shown as text, with nothing rounded or hidden', async ({ visit, world }) => {
  const tab = await visit();
  const markup = '<img src=x onerror=alert(1)><b>bold</b>';
  await tab.page.setViewportSize({ width: 360, height: 640 });
  await tab.type(
    `echo {"id":9007199254740993,"list":[{"n":9007199254740995}],"markup":"${markup}",` +
      `"to":"evil\u202Emoc.loohcs\\u200b\u{E0041}","z":"${'\\n'.repeat(50)}${'w'.repeat(500)}tail"}`,
  );

  const values = tab.card.getByRole('definition');
  await expect(values).toHaveText([
    '9007199254740993',
    /"n": 9007199254740995/,
    markup,
    'evilU+202Emoc.loohcsU+200B U+E0041',
    /tail$/,
  ]);
  await expect(tab.card).toContainText('Repeats <img');
  await expect(tab.card).toContainText('invisible or direction-changing');
  await expect(tab.card).toContainText('Scroll to read all of it. Its arguments: id, list, markup, to, z');
  for (const box of [tab.card.locator('.well'), tab.page.locator('html')]) {
    expect(await box.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);
  }

  await tab.press('Exact JSON');
  const shown = (await tab.card.locator('pre').textContent())!;
  await tab.press('Approve');
  await expect(tab.replies).toContainText('<img');
  await tab.steps.locator('summary').click();
  await expect(tab.steps).toContainText('Result');
  await expect(tab.page.locator('main :is(img, b)')).toHaveCount(0);
  const sent = shown.replaceAll(/U\+(202E|E0041)/g, (_, hex) => String.fromCodePoint(parseInt(hex, 16)));
  expect(await world.calls()).toEqual([`echo ${sent}`]);
});
