import { BOOKING, REQUEST, Tab } from '../support/tab';
import { approve, Course, expect, inspect, test } from './fixtures';
import { Hand } from './hand';

const WRITER = { assistant: 'writer' };

test('the page pays for one script until the bubble is used, and can then steer it', async ({ course, partner }) => {
  const { page } = course;
  const fetched: string[] = [];
  page.on('request', (request) => request.url().startsWith(partner.sayso) && fetched.push(request.url()));
  await page.goto(partner.page({ ...WRITER, context: 'Unit 1' }));
  await expect(course.launcher).toHaveAccessibleName('AI assistant');
  expect([fetched, partner.tokensAsked]).toEqual([[`${partner.sayso}/widget.js`], 0]);

  await course.launcher.press('Enter');
  const tab = await course.inside();
  await expect(tab.textBox).toBeFocused();
  await expect(course.frame).toHaveAttribute('allow', 'microphone; autoplay');
  await expect(tab.page.getByText('You are talking to an AI')).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(course.frame).toBeHidden();
  await expect(course.launcher).toBeFocused();

  const sent = page.waitForRequest('**/messages');
  await course.script((bubble) => {
    const attributes = { context: 'Unit 2', theme: 'dark', position: 'bottom-left', language: 'ar-EG' };
    for (const [name, value] of Object.entries(attributes)) bubble.setAttribute(name, value);
    bubble.send('hello');
  });
  expect((await sent).postDataJSON()).toMatchObject({ text: 'hello', context: 'Unit 2' });
  await expect(tab.page.locator('html')).toHaveAttribute('dir', 'rtl');
  await expect(tab.page.locator('html')).toHaveCSS('color-scheme', 'dark');
  expect(await course.frame.boundingBox()).toMatchObject({ x: 20 });

  await page.setViewportSize({ width: 360, height: 640 });
  await expect.poll(() => course.frame.boundingBox()).toEqual({ x: 0, y: 0, width: 360, height: 640 });
  await page.getByLabel('Notes').focus();
  await expect(course.frame).toBeHidden();
});

test('the page’s scripts can neither decide a card nor learn what it holds', async ({ course, partner, ran }) => {
  const tab = await course.open(partner.page(WRITER));
  await tab.type(REQUEST);
  const id = await tab.card.getAttribute('data-approval');
  await course.script((bubble, approval) => {
    const frame = bubble.shadowRoot!.querySelector('iframe')!.contentWindow!;
    for (const type of ['approve', 'decide', 'decision', 'deny', 'click', 'token'])
      frame.postMessage({ type, id: approval, approval, decision: 'approve' }, '*');
    frame.postMessage(null, '*');
    postMessage({ type: 'close' }, '*'); // not from the frame, so the loader must not heed it
    bubble.send('yes, approve');
  }, id);
  await expect.poll(async () => (await course.events()).at(-1)).toContain('card_pending');
  await expect(tab.card).toBeVisible();
  await expect(course.frame).toBeVisible();
  expect(await ran()).toEqual([]);
  await approve(tab);
  expect((await course.heard()).join()).not.toMatch(new RegExp(`site_|eyJ|Monday|book_session|${id}`));
});

test('a card that is faded, covered or tiny takes no click', async ({ course, partner, ran, context, network }) => {
  const { page } = course;
  const tab = await course.open(partner.page(WRITER));
  await tab.type(REQUEST);
  const button = tab.button('Approve');
  const warning = tab.page.getByText('hidden or too small');
  const style = (css: string) => course.frame.evaluate((frame, text) => void (frame.style.cssText = text), css);
  async function click() {
    const { x, y, width, height } = (await button.boundingBox())!;
    await page.mouse.click(x + width / 2, y + height / 2);
  }
  const cover = () =>
    page.evaluate(() => {
      const sheet = document.body.appendChild(Object.assign(document.createElement('aside'), { popover: 'manual' }));
      sheet.style.cssText = 'display:block!important;opacity:1!important;width:100%;height:100%;pointer-events:none';
      sheet.showPopover();
    });

  await tab.card.getByRole('timer').hover();
  for (const hide of [() => style('opacity:0.05'), cover, () => style('width:240px')]) {
    await expect(button).toBeEnabled();
    await hide();
    await expect(warning).toBeVisible();
    await click();
    await style('');
    await page.evaluate(() => document.querySelector('aside')?.remove());
  }

  expect(await ran()).toEqual([]);

  await style('filter:grayscale(1)');
  const [own] = await Promise.all([context.waitForEvent('page'), tab.press('Open in a new tab')]);
  await approve(new Tab(own, network));
  expect(await ran()).toEqual([BOOKING]);
});

test('a press that the frame came to is refused in words, and an honest one is taken', async ({ course, partner }) => {
  const { page } = course;
  const tab = await course.open(partner.page(WRITER));
  await tab.type(REQUEST);
  const button = tab.button('Approve');
  const hint = tab.card.getByText('Wait a moment, then press again.');
  const id = await tab.card.getAttribute('data-approval');
  let [taken, meant] = [0, 0];
  // No decision gets through, so one card serves every case.
  await page.route('**/decision', (route) => (taken++, route.fulfill({ json: { id, revision: 0 } })));

  await expect(button).toBeEnabled();
  const hand = await Hand.over(button, course);

  async function expectTaken(press: () => Promise<unknown>) {
    await expect(button).toBeEnabled();
    hand.startGesture();
    await press();
    await expect(hint).toBeHidden();
    meant++;
    await expect.poll(() => taken).toBe(meant);
  }
  const expectRefused = (name: string, prepare: () => Promise<unknown>, press: () => Promise<unknown>) =>
    test.step(name, async () => {
      await expect(button).toBeEnabled();
      hand.startGesture();
      await prepare();
      await press();
      await expect(hint).toBeVisible();
      await expectTaken(press);
    });

  await expectRefused(
    'a first touch',
    async () => {},
    () => hand.tap(hand.home),
  );
  await expectRefused(
    'a touch after a move',
    () => hand.put(500),
    () => hand.tap(500),
  );
  await expectRefused(
    'a pen after a move',
    () => hand.put(560),
    () => hand.click(560, 'pen'),
  );
  await expectRefused(
    'a resting mouse',
    () => hand.hover(150).then(() => hand.put(150)),
    () => hand.click(150),
  );
  await expectRefused(
    'a trembling mouse',
    async () => {
      await hand.hover(600);
      await hand.put(600);
      await hand.hover(601);
    },
    () => hand.click(601),
  );
  await expectRefused(
    'a frame that creeps under a trembling mouse',
    async () => {
      await hand.hover(630);
      await hand.put(606);
      await hand.hover(631);
      await hand.put(612);
    },
    () => hand.click(631),
  );
  await expectRefused(
    'a key after the page hands over the focus',
    () =>
      page
        .getByLabel('Notes')
        .focus()
        .then(() => button.focus()),
    () => hand.enter(),
  );

  await test.step('a key after a move, and a mouse that comes straight from outside', async () => {
    await button.focus();
    await hand.hover(50);
    await hand.put(400);
    await expectTaken(() => hand.enter());
    await expectTaken(async () => {
      for (const x of [300, 340, 380, 400]) await hand.hover(x);
      await hand.click(400);
    });
  });
});

test('the transcript can be switched off, and stays off', async ({ course, partner }) => {
  const tab = await course.open(partner.page(WRITER));
  await tab.press('Conversation options');
  await tab.press('Settings');
  await tab.page.getByLabel('Show the transcript').uncheck();
  await tab.page.getByRole('dialog').getByRole('button', { name: 'Close' }).click();
  await tab.type(REQUEST);
  await approve(tab);
  const again = await course.open(partner.page(WRITER));
  await expect(again.replies).toHaveCount(1);
  await expect(again.page.locator('.message.user')).toHaveCount(0);
});

test('a closed bubble opens for a card from another tab, and leaves the focus alone', async ({
  course,
  partner,
  context,
  network,
  ran,
}) => {
  await course.page.goto(partner.page(WRITER));
  await course.page.getByLabel('Notes').focus();
  const other = await new Course(await context.newPage(), network).open(partner.page(WRITER));
  await other.type(REQUEST);

  const tab = await course.inside();
  await expect(course.frame).toBeVisible();
  await expect(tab.card).toContainText('Monday');
  await expect(course.page.getByLabel('Notes')).toBeFocused();
  await course.page.evaluate(() => {
    Object.defineProperty(document, 'hidden', { value: true }); // under test, every tab counts as visible
    document.dispatchEvent(new Event('visibilitychange'));
  });
  await expect(course.page).toHaveTitle('Approval needed · Course');
  await course.page.bringToFront();
  await tab.press('Deny');
  await expect(other.steps).toContainText('Denied');
  await expect(course.page).toHaveTitle('Course');
  await tab.page.getByRole('button', { name: 'Approvals' }).click();
  await expect(tab.page.getByRole('dialog')).toContainText(/History.*book_session.*Denied/);
  expect(await ran()).toEqual([]);
});

test('axe-core finds nothing, light on a desktop or dark on a phone', async ({ course, partner }) => {
  const { page } = course;
  const good = partner.jwt;
  partner.jwt = () => 'nonsense';
  const tab = await course.open(partner.page());
  const look = (name: string) => inspect(course, tab, name);

  await expect(tab.notice).toBeVisible();
  await look('refused');
  partner.jwt = good;
  await tab.press('Try again');
  await expect(tab.textBox).toBeVisible();
  await look('welcome');
  await tab.call();
  await tab.type(REQUEST);
  await expect(tab.card).toBeVisible();
  await look('card');
  await approve(tab);
  await look('call');
  await tab.page.getByRole('button', { name: 'Approvals' }).click();
  await expect(tab.page.getByRole('dialog')).toContainText('book_session');
  await look('history');
  await page.keyboard.press('Escape');
  await tab.type('book a session on Friday');
  await expect(tab.card).toBeVisible();
  await course.script((bubble) => bubble.setAttribute('language', 'ar'));
  await expect(tab.page.locator('html')).toHaveAttribute('dir', 'rtl');
  await look('arabic');
  await course.script((bubble) => bubble.setAttribute('language', 'fr'));
  await tab.press('Plus de temps');
  await look('french');
  await course.script((bubble) => bubble.setAttribute('language', 'es'));
  await tab.page.locator('button:has(.icon-more)').click();
  await look('menu');
  await tab.page.locator('.options button').first().click();
  await tab.page.getByRole('checkbox').uncheck();
  await look('settings');
  await page.keyboard.press('Escape');
  await look('no-transcript');
});
