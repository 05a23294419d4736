import { McpServer, tool } from '../console/mcp';
import { anotherTab, expect, test } from '../support/fixtures';
import { client } from './helpers';

test('a learner connects an account and keeps a credential; markup in a tool’s name stays text', async ({
  visit,
  world,
}) => {
  const mcp = new McpServer();
  const name = '<b>grades</b>';
  mcp.tools = [tool(name, 'Reads grades.')];
  await mcp.start();
  try {
    const admin = await client(world, 'admin', 'admin');
    const tab = await visit();
    const { page } = tab;

    await test.step('a tool’s name', async () => {
      const connector = { name: 'marks', url: `${mcp.url}/open` };
      await admin.post('admin/connector-tests', connector);
      const { id } = await admin.post('admin/connectors', connector);
      await admin.post('admin/assistants', {
        name: 'marker',
        voices: [{ provider: 'offline' }],
        attachments: [{ connector_id: id }],
      });
      await page.goto(`${tab.network.url}#assistant=marker`);
      await expect(page.getByRole('heading', { level: 1 })).toHaveText('marker');
      await tab.type('b grades b');
      await expect(tab.card.locator('code')).toHaveText(name);
      await tab.press('Deny');
      await expect(tab.steps).toContainText(name);
      await expect(page.locator('b')).toHaveCount(0);
    });

    const calendar = { name: 'calendar', url: `${mcp.url}/oauth`, oauth: { mode: 'learner' } };
    const { url } = await admin.post('admin/connections/start', calendar);
    const approved = await fetch(url, { redirect: 'manual' });
    await fetch(approved.headers.get('location')!, { headers: { cookie: admin.cookies.join('; ') } });
    await admin.post('admin/connector-tests', calendar);
    await admin.post('admin/connectors', calendar);

    await expect(page.getByRole('link', { name: 'Admin console' })).toHaveCount(0);
    await tab.press('Connections');
    const state = page.getByRole('dialog').getByRole('status');
    await expect(state).toHaveText('Not connected');
    const [consent] = await Promise.all([page.context().waitForEvent('page'), tab.press('Connect')]);
    await expect(consent.getByRole('heading')).toHaveText('Connected');
    await page.evaluate(() => dispatchEvent(new Event('focus')));
    await expect(state).toHaveText('Connected');
    await tab.press('Disconnect');
    await expect(state).toHaveText('Not connected');

    const credentials = page.getByRole('region', { name: 'Your credentials' });
    await tab.press('Add a credential');
    await page.getByLabel('Name', { exact: true }).fill('not a name!');
    await page.getByLabel('Secret value').fill('secret-one');
    await page.getByLabel('Hosts').fill('library.example');
    await tab.press('Save');
    await expect(page.locator('.problem')).toContainText('name');
    await page.getByLabel('Name', { exact: true }).fill('library');
    await tab.press('Save');
    await expect(credentials.locator('.item')).toContainText('library.example');
    await tab.press('Replace');
    await page.getByLabel('Secret value').fill('secret-two');
    await page.getByLabel('Hosts').fill('books.example');
    await tab.press('Save');
    await expect(credentials.locator('.item')).toContainText('books.example');
    await tab.press('Delete');
    await tab.press('Delete for good');
    await expect(credentials.locator('.item')).toHaveCount(0);
  } finally {
    mcp.stop();
  }
});

test('a launch from a course neither reads nor replaces the browser’s own sign-in', async ({ visit, world }) => {
  const admin = await client(world, 'admin', 'admin');
  const { id } = await admin.post('admin/lti-platforms', world.lti.registration);
  const tab = await visit({ user: 'resident' });
  await expect(tab.textBox).toBeVisible();
  const storage = () => tab.page.evaluate(() => JSON.stringify(localStorage));
  const before = await storage();

  const address = `${tab.network.url}lti?platform=${id}`;
  const course = await anotherTab(tab, address);
  await expect(course.page.getByText('Open Sayso again from your course.')).toBeVisible();
  await course.page.goto(`${address}#token=${await world.token('student')}&assistant=writer`);
  await expect(course.page.getByRole('heading', { level: 1 })).toHaveText('Writer');
  expect(course.page.url()).toBe(address);
  expect(await storage()).toBe(before);

  await tab.press('Sign out');
  await course.page.reload();
  await expect(course.page.getByRole('heading', { level: 1 })).toHaveText('Writer');
  await expect(course.page.getByRole('navigation')).toContainText('student');
  expect(await storage()).toBe('{}');
});
