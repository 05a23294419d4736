import { readFileSync } from 'node:fs';
import { Admin, expect, test } from './fixtures';
import { inspect } from './inspect';
import { OWNER } from './install';

const SECRET = 'sk-9d41c7e2b8f0';

test('a new admin sets up, connects a server, calls, approves, and exports the audit log', async ({
  install,
  visitor: admin,
}) => {
  const { page } = admin;
  const everything = install.everything();

  await test.step('set up', async () => {
    await page.goto(install.setupLink);
    await admin.fill({ Email: OWNER.email, Password: OWNER.password, Workspace: OWNER.workspace });
    await page.keyboard.press('Enter');
    await expect(admin.heading('Next steps')).toBeVisible();
    expect(page.url()).toBe(`${install.url}/console`);
    install.token = await page.evaluate(() => localStorage['sayso.token']);
  });

  await test.step('store a credential', async () => {
    await admin.follow('Credentials');
    await admin.press('New credential');
    await admin.fill({ Name: 'everything-key', Value: SECRET, Hosts: await everything });
    await admin.press('Store credential');
    await expect(admin.row('everything-key')).toContainText('127.0.0.1');
    await expect(admin.dialog).toBeHidden();
    expect(await page.content()).not.toContain(SECRET);
  });

  await test.step('connect, test and tick tools', async () => {
    await admin.follow('Connectors');
    await admin.follow('New connector');
    await admin.fill({ Name: 'everything', URL: await everything });
    await admin.press('Add a header');
    await admin.field('Credential').selectOption('everything-key');
    await expect(admin.field('Value')).toHaveValue('Bearer ${credential:everything-key}');
    await admin.press('Test connection');
    await admin.field('Allow: every tool found').uncheck();
    await admin.field('Allow: echo').check();
    await admin.field('Allow: get-sum').check();
    await admin.field('Run without approval: echo').check();
    await admin.press('Save connector');
    await expect(admin.row('everything')).toContainText(/Healthy.*2 of \d+ allowed/);
    const { connectors } = await install.api('GET', 'admin/connectors');
    expect(connectors).toMatchObject([{ tools: ['echo', 'get-sum'], skip_approval: ['echo'], require_approval: true }]);
  });

  await test.step('attach it to an assistant', async () => {
    await admin.follow('Assistants');
    await admin.follow('New assistant');
    await admin.fill({ Name: 'tutor' });
    await expect(admin.field('Provider')).toHaveValue('offline');
    await admin.press('Attach everything');
    await admin.press('Save assistant');
  });

  const opened = page.context().waitForEvent('page');
  await admin.follow('Try it tutor');
  const app = new Admin(await opened);

  await test.step('call and approve', async () => {
    await expect(app.page.getByRole('region', { name: 'Call', exact: true })).toContainText(/WebRTC|WebSocket/);
    await app.page.getByRole('textbox', { name: 'Message' }).fill('get sum 2 and 3');
    await app.press('Send');
    await expect(app.button('Approve')).toBeVisible();

    await admin.follow('Activity');
    await expect(admin.row('get-sum')).toContainText(OWNER.email);
    await inspect(page, 'activity');

    await app.page.bringToFront();
    await app.press('Approve');
    await expect(app.page.getByRole('log')).toContainText('The sum of 2 and 3 is 5');
  });

  await test.step('end the call', async () => {
    await admin.press(`End the call of ${OWNER.email}`);
    await admin.press('End call');
    await expect(page.getByText('Nobody is on a call')).toBeVisible();
    await app.page.close();
  });

  await test.step('find it in the audit log, and export it', async () => {
    await admin.follow('Audit log');
    await expect(admin.row('credential.create')).toBeVisible();
    await admin.field('Tool').fill('get-sum');
    await page.keyboard.press('Enter');
    await expect(page.locator('tbody tr')).toHaveText([
      new RegExp(`get-sum on everything${OWNER.email}ApprovedSucceeded`),
    ]);
    await admin.press('get-sum on everything');
    await admin.dialog.getByRole('button', { name: /JSON/ }).click();
    await expect(admin.dialog.getByRole('region', { name: 'Arguments' })).toHaveText('{"a":2,"b":3}');
    await page.keyboard.press('Escape');
    await expect(admin.button('get-sum on everything')).toBeFocused();

    const exported = async (button: string) => {
      const [download] = await Promise.all([page.waitForEvent('download'), admin.press(button)]);
      return readFileSync(await download.path(), 'utf8')
        .trim()
        .split('\n');
    };
    expect(await exported('Export CSV')).toEqual([
      expect.stringContaining('decision'),
      expect.stringMatching(/ada@school.example.*get-sum.*approve,succeeded/),
    ]);
    expect((await exported('Export JSON Lines')).map((line) => JSON.parse(line))).toMatchObject([
      { email: OWNER.email, tool: 'get-sum', decision: 'approve' },
    ]);
  });
});
