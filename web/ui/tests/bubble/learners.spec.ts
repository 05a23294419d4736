import { expect, test } from './fixtures';
import { sign } from './partner';

const WRITER = { assistant: 'writer' };

test('a forged, expired or wrong-site token is refused, and each is explained', async ({ course, partner }) => {
  const good = partner.jwt;
  const refusals: [string | undefined, RegExp][] = [
    [sign({ sub: 'ada' }, 'some other key'), /could not sign you in.*signature is wrong/],
    [sign({ sub: 'ada', exp: 1_700_000_000 }), /could not sign you in.*has expired/],
    [sign({ sub: 'ada', aud: 'open-day' }), /could not sign you in.*not for this site/],
    [undefined, /Sign in to this site/],
  ];
  partner.jwt = () => '<!doctype html>';
  const tab = await course.open(partner.page());
  await expect(tab.notice).toContainText('not a JWT');
  for (const [jwt, explanation] of refusals) {
    partner.jwt = () => jwt;
    await tab.press('Try again');
    await expect(tab.notice).toContainText(explanation);
    await expect(tab.textBox).toBeHidden();
  }
  expect((await course.events()).join()).toMatch(/"token_refused".*"signed_out"/);
  partner.jwt = good;
  await tab.press('Try again');
  await expect(tab.textBox).toBeVisible();
});

test('an origin that the site does not list cannot frame the bubble', async ({ course, partner, sites }) => {
  await course.page.goto(sites.stranger.page());
  await course.launcher.click();
  await expect(course.page.getByRole('status')).toHaveText('The assistant is not available here.');
  expect(await course.heard()).toEqual(['sayso-open', expect.stringContaining('"unavailable"')]);
  expect(sites.stranger.tokensAsked + partner.tokensAsked).toBe(0);
});

test('with storage blocked, the thread follows its learner and nobody else', async ({ course, partner, context }) => {
  await context.addInitScript(() => {
    for (const area of ['localStorage', 'sessionStorage'])
      Object.defineProperty(window, area, {
        get() {
          throw new DOMException('Access is denied', 'SecurityError');
        },
      });
  });
  let tab = await course.open(partner.page(WRITER));
  await tab.type('my own words');
  await expect(tab.replies).toHaveCount(1);
  tab = await course.open(partner.page(WRITER, '/next'));
  await expect(tab.transcript).toContainText('my own words');

  // Someone else signs in to the site while this page stays open.
  const first = partner.jwt;
  partner.jwt = () => sign({ sub: 'the next person' });
  await course.launcher.click();
  await course.launcher.click();
  await expect(tab.page.getByRole('heading', { name: 'Chat with Writer' })).toBeVisible();
  await expect(tab.transcript).toBeHidden();

  await course.script((bubble, jwt) => bubble.identify(jwt), first()!);
  await expect(tab.transcript).toContainText('my own words');
  await course.script((bubble) => bubble.identify(null));
  await expect(tab.notice).toContainText('Sign in to this site');
});

test('a visitor keeps their thread from page to page, until a reset', async ({ course, partner }) => {
  partner.jwt = () => undefined;
  const url = partner.page({ ...WRITER, site: 'open-day' });
  let tab = await course.open(url);
  await tab.type('just looking');
  await expect(tab.replies).toHaveCount(1);
  tab = await course.open(url);
  await expect(tab.transcript).toContainText('just looking');
  await course.script((bubble) => bubble.reset());
  tab = await course.open(url);
  await expect(tab.page.getByRole('heading', { name: 'Chat with Writer' })).toBeVisible();
});

test('the token is renewed through the callback, and the conversation goes on', async ({
  course,
  partner,
  context,
}) => {
  const issued: string[] = [];
  await context.route('**/v1/auth/sites/*/token', async (route) => {
    const pass = await (await route.fetch()).json();
    await route.fulfill({ json: issued.push(pass.token) === 1 ? { ...pass, expires_in: 2 } : pass });
  });
  await context.exposeFunction('freshToken', () => sign({ sub: partner.sayso, jti: issued.length }));
  await course.page.goto(partner.page(WRITER));
  await course.script((bubble) => {
    bubble.identify(Reflect.get(window, 'freshToken'));
    bubble.send('before');
  });
  const tab = await course.inside();
  await expect(tab.replies).toHaveCount(1);
  await expect.poll(() => new Set(issued).size).toBe(2);

  await expect(async () => {
    const [request] = await Promise.all([course.page.waitForRequest('**/messages'), tab.type('after')]);
    expect(request.headers().authorization).toBe(`Bearer ${issued[1]}`);
  }).toPass();
  await expect(tab.transcript).toContainText(/before.*after/);
  expect(partner.tokensAsked).toBe(0);
  expect((await course.events()).filter((name) => name === 'sayso-ready')).toHaveLength(1);
});

test('a learner leaves the screen even if the next cannot be let in', async ({ course, partner }) => {
  const tab = await course.open(partner.page(WRITER));
  await expect(tab.textBox).toBeVisible();
  await course.page.route('**/v1/auth/sites/*/token', (route) => route.fulfill({ status: 503, json: {} }));
  await course.script((bubble, jwt) => bubble.identify(jwt), sign({ sub: 'the next' }));
  await expect(tab.textBox).toBeHidden();
});

test('a learner can export and delete their thread in the bubble', async ({ course, partner }) => {
  const tab = await course.open(partner.page(WRITER));
  await course.script((bubble) => bubble.send('Remember the lighthouse'));
  await expect(tab.page.getByText('Remember the lighthouse').first()).toBeVisible();
  const menu = tab.page.locator('button[popovertarget="thread-menu"]').first();
  await menu.click();
  const download = course.page.waitForEvent('download');
  await tab.press('Export as Markdown');
  expect((await download).suggestedFilename()).toMatch(/\.md$/);
  await menu.click();
  await tab.press('Delete conversation');
  await tab.page.getByRole('dialog').getByRole('button', { name: 'Delete conversation' }).click();
  await expect(tab.page.getByText('Remember the lighthouse')).toHaveCount(0);
});
