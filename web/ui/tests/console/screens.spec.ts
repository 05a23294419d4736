import { expect, test } from './fixtures';
import { inspect } from './inspect';
import { KEY } from './mcp';

test('the screens before sign-in, and the empty ones, are accessible', async ({ visitor: admin, install }) => {
  const { page } = admin;
  await page.goto(install.setupLink);
  await admin.press('Create account');
  await expect(admin.field('Email')).toBeFocused();
  await inspect(page, 'set-up');

  await install.setUp();
  await page.goto((await install.api('POST', 'admin/invitations', { email: 'sam@school.example' })).url);
  await expect(admin.button('Accept invitation')).toBeVisible();
  await inspect(page, 'invitation');

  await admin.open('error=the%20provider%20said%20no');
  await expect(page.getByRole('alert')).toHaveText('The provider said no.');
  await inspect(page, 'sign-in');

  await admin.open(`token=${install.token}`);
  await expect(admin.heading('Next steps')).toBeVisible();
  await inspect(page, 'overview');
  await page.setViewportSize({ width: 1280, height: 720 });
  for (const last of [page.getByRole('link', { name: 'LTI platforms' }), admin.button('Sign out')])
    await expect(last).toBeInViewport({ ratio: 1 });
  for (const name of ['Connectors', 'Activity']) {
    await admin.follow(name);
    await expect(admin.heading(name)).toBeFocused();
    await inspect(page, `${name}-empty`);
  }

  await page.setViewportSize({ width: 360, height: 740 });
  await page.getByRole('button', { name: 'Menu' }).click();
  await admin.follow('Sites');
  await expect(admin.heading('Sites')).toBeFocused();
  await expect(page.getByRole('navigation')).toBeHidden();
});

test('the screens of a workspace in use are accessible', async ({ admin, install, mcp }) => {
  const { page } = admin;
  const visit = async (link: string, name = link) => {
    await admin.follow(link);
    await expect(admin.heading(link)).toBeFocused();
    await inspect(page, name);
  };
  await install.api('POST', 'credentials', { name: 'records-key', value: KEY, hosts: [mcp.url], shared: true });
  const headers = [{ name: 'Authorization', value: 'Bearer ${credential:records-key}' }];
  const { id } = await install.addConnector({
    name: 'records',
    title: 'Student records',
    url: `${mcp.url}/keyed`,
    headers,
    skip_approval: ['get_grades'],
  });
  const attachments = [{ connector_id: id, tools: ['book_session'] }];
  await install.api('POST', 'admin/assistants', {
    name: 'tutor',
    title: 'Study tutor',
    voices: [{ provider: 'offline' }],
    attachments,
  });
  await install.api('POST', 'admin/invitations', { email: 'sam@school.example' });

  await visit('Connectors');
  await visit('Student records', 'connector');
  await visit('Assistants');
  await admin.follow('Study tutor');
  await admin.field('Study tutor (itself)').check();
  await admin.press('Save assistant');
  await expect
    .poll(async () => (await install.api('GET', 'admin/assistants')).assistants[0].delegates)
    .toEqual(['tutor']);
  await admin.press('Add a fallback voice');
  await admin.field('Provider').last().selectOption('xai');
  await admin.press('Save assistant');
  await expect(admin.field('Provider').last()).toHaveAccessibleDescription(/key/i);
  await expect(admin.field('Provider').last()).toBeFocused();
  await inspect(page, 'assistant');
  await admin.button('Remove this voice').last().click();
  for (const link of ['Credentials', 'Members', 'Your account', 'Audit log']) await visit(link);
  await admin.press('connector.create records');
  await inspect(page, 'audit-entry');
  await admin.press('Close');

  await admin.follow('Credentials');
  await admin.press('Delete records-key');
  await admin.press('Delete credential');
  await expect(admin.dialog.getByRole('alert')).toContainText('records');
  await admin.press('Cancel');
  await admin.press('Rotate records-key');
  await page.keyboard.type('a-key-that-the-server-refuses\n');
  await expect(admin.dialog).toBeHidden();
  expect(await install.api('POST', 'admin/connector-tests', { connector_id: id })).toMatchObject({
    cause: 'unauthorized',
  });

  await admin.follow('Signing secret');
  await admin.press('Regenerate');
  await admin.press('Regenerate secret');
  await expect(page.getByText('Two secrets sign for now')).toBeVisible();
  await expect(page.locator('pre')).toHaveText((await install.api('POST', 'admin/signing-secret/reveal')).secret);
  await inspect(page, 'signing');

  await admin.follow('API keys');
  await admin.press('New API key');
  await admin.fill({ Name: 'Nightly export' });
  await inspect(page, 'new-key');
  await admin.press('Create key');
  await admin.press('Done');
  await expect(admin.row('Nightly export')).toBeVisible();
  await inspect(page, 'keys');
});

test('a site and an LTI platform are added, and their screens are accessible', async ({ admin, install }) => {
  const { page } = admin;
  await install.api('POST', 'admin/assistants', { name: 'tutor', title: 'Study tutor' });
  await admin.follow('Sites');
  await admin.follow('New site');
  await admin.fill({ Name: 'School website', Origins: ' https://school.example/courses \r\n\r\n' });
  await admin.press('Save site');
  await expect(admin.field('Site secret')).toBeVisible();
  await admin.press('Done');
  await expect(admin.field('Snippet')).toContainText(`<script src="${install.url}/widget.js" async>`);
  await expect(admin.field('Origins')).toHaveValue('https://school.example');
  await inspect(page, 'site');

  await admin.press('Preview the bubble');
  const bubble = page.frameLocator('iframe');
  await bubble.getByRole('textbox', { name: 'Message' }).fill('help');
  await bubble.getByRole('button', { name: 'Send', exact: true }).click();
  await expect(bubble.getByRole('log')).toContainText('help');
  await inspect(page, 'preview');
  await admin.follow('Sites');
  await expect(admin.row('School website')).toBeVisible();
  await inspect(page, 'sites');

  await admin.follow('LTI platforms');
  await admin.follow('New platform');
  const moodle = 'https://moodle.school.example';
  await admin.fill({
    Name: 'Moodle',
    Origins: moodle,
    Issuer: moodle,
    'Authorization URL': `${moodle}/mod/lti/auth.php`,
    'JWKS URL': `${moodle}/mod/lti/certs.php`,
  });
  await admin.press('Save platform');
  await expect(admin.field('Login URL')).toContainText(`${install.url}/lti/`);
  await inspect(page, 'platform');
  await admin.follow('LTI platforms');
  await expect(admin.row('Moodle')).toContainText('Unfinished');
  await inspect(page, 'platforms');
});
