import { BOOKING, REQUEST, Tab } from '../support/tab';
import { approve, expect, test } from './fixtures';

for (const transport of ['WebRTC', 'WebSocket'] as const) {
  test(`F20: a call and a card over ${transport}, under a strict policy and hostile CSS`, async ({
    course,
    partner,
    ran,
  }) => {
    const tab = await course.open(partner.page());
    await tab.call(undefined, transport);
    await tab.askAloud();
    await tab.hears(0.3, 0);
    expect(await course.frame.boundingBox()).toMatchObject({ x: 580, width: 400, height: 660 });
    await expect(tab.card).toHaveCSS('background-color', 'rgb(255, 255, 255)');
    expect(await ran()).toEqual([]);
    await approve(tab);
    expect(await ran()).toEqual([BOOKING]);

    await course.script((bubble) => bubble.endCall());
    await expect
      .poll(course.events)
      .toEqual(
        ['open', 'ready', 'call-start', 'approval {"pending":1}', 'approval {"pending":0}', 'call-end'].map(
          (name) => `sayso-${name}`,
        ),
      );
  });
}

test('F21a: voice works in a nested frame that is allowed the microphone', async ({ course, partner, sites, ran }) => {
  await course.page.goto(sites.portal.page({ nest: partner.page(), allow: 'microphone *; autoplay *' }));
  await course.page.frameLocator('iframe').getByRole('button').click();
  const tab = await course.inside();
  await tab.call();
  await tab.askAloud();
  await approve(tab);
  expect(await ran()).toEqual([BOOKING]);
});

const blocked = {
  'F21b: a frame without the microphone': {},
  'F21c: a top page that forbids the microphone': { allow: 'microphone *', forbid: '' },
};
for (const [name, query] of Object.entries(blocked)) {
  test(`${name} is explained, with text and a new tab on offer`, async ({
    course,
    partner,
    sites,
    context,
    network,
  }) => {
    let calls = 0;
    context.on('request', (request) => void (request.url().endsWith('/v1/calls') && calls++));
    await course.page.goto(sites.portal.page({ nest: partner.page(), ...query }));
    await course.page.frameLocator('iframe').getByRole('button').click();
    const tab = await course.inside();
    await tab.press('Start call');
    await expect(tab.notice).toContainText('This site blocks the microphone');
    await expect(tab.textBox).toBeFocused();
    expect(calls).toBe(0);

    const [page] = await Promise.all([context.waitForEvent('page'), tab.press('Open in a new tab')]);
    const own = new Tab(page, network);
    await expect(own.textBox).toBeVisible();
    expect(page.url()).not.toContain('token');
    await own.call();
  });
}

test('an LTI launch opens the app inside the platform’s frame', async ({ course, world, network, ran }) => {
  const response = await fetch(`${network.url}v1/admin/lti-platforms`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${await world.token('admin', 'admin')}`, 'Content-Type': 'application/json' },
    body: JSON.stringify(world.lti.registration),
  });
  const { tool } = await response.json();
  const query = new URLSearchParams({ login: tool.login_url, launch: tool.launch_url, storage: 'frame' });
  await course.page.goto(`${world.lti.origin}/course?${query}`);
  const tab = await course.inside(/\/lti\?platform=/);
  await expect(tab.page.getByRole('heading', { level: 1 })).toHaveText('Tutor on xai');
  await tab.type(REQUEST);
  await approve(tab);
  expect(await ran()).toEqual([BOOKING]);
});

// With SCREENSHOTS set to a folder, this takes the picture for docs/images.
test.describe(() => {
  const folder = process.env.SCREENSHOTS;
  if (folder) test.use({ viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.5 });

  test('the demo’s partner page has a working bubble', async ({ course, world }) => {
    const tab = await course.open(await world.demo(/http:\S+\/$/));
    if (folder) await tab.call();
    await tab.type(REQUEST);
    await expect(tab.button('Approve')).toBeEnabled();
    if (folder) await course.page.screenshot({ path: `${folder}/bubble.png` });
    await approve(tab);
    await course.page.getByRole('link', { name: 'This week' }).click();
    await course.page.waitForURL(/photosynthesis/);
    await course.launcher.click();
    await expect((await course.inside()).steps).toContainText(/book_session on planner.*Approved/);
  });
});
