import { Admin, expect, test } from './fixtures';
import { inspect } from './inspect';

test('a member connects an agent, and an admin adds the manual and revokes the secret', async ({
  admin,
  install,
  browser,
}) => {
  const { code } = await install.api('POST', 'admin/invitations', { email: 'sam@school.example' });
  const { token } = await install.api('POST', 'auth/accept-invitation', { code, password: 'a longer password' });
  const sam = new Admin(await browser.newPage({ reducedMotion: 'reduce' }));
  await sam.page.goto(`${install.url}/#token=${token}`);
  await sam.press('Connections');
  await sam.follow('Connect an agent');
  await sam.press('New secret');
  await sam.paste('Name', ' Cursor at home\n');
  await sam.press('Create secret');
  const snippet = sam.dialog.locator('pre').last();
  await expect(snippet).toContainText('mcp-remote');
  await inspect(sam.page, 'mcp-settings');
  await sam.field('Settings for').selectOption('Cursor');
  await expect(snippet).toContainText('headers');
  const { url, headers } = JSON.parse(await snippet.innerText()).mcpServers.sayso;
  const list = () => sam.page.request.post(url, { headers, data: { jsonrpc: '2.0', id: 1, method: 'tools/list' } });
  expect(await (await list()).text()).toContain('search_manual');
  await sam.press('Done');
  await expect(sam.row('Cursor at home')).toContainText('acts as you');

  await admin.follow('MCP server');
  await expect(admin.row('Cursor at home')).toContainText('acts as sam@school.example');
  await inspect(admin.page, 'mcp-secrets');
  await admin.press('Revoke Cursor at home');
  await admin.press('Revoke secret');
  await expect(admin.page.getByText('No secrets yet')).toBeVisible();
  expect((await list()).status()).toBe(401);
  await sam.page.close();

  await admin.follow('Connectors');
  await admin.press('Add Sayso documentation');
  await expect(admin.row('Sayso documentation')).toContainText(/built in.*Healthy.*2 of 2 allowed/);
  await expect(admin.button('Add Sayso documentation')).toBeHidden();
});
