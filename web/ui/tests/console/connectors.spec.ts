import { expect, test } from './fixtures';
import { inspect } from './inspect';
import { KEY, tool } from './mcp';

test('a bad value is explained beside its field, a failed test names its cause, and pasted values work', async ({
  admin,
  install,
  mcp,
}) => {
  const { page } = admin;
  await admin.open('/connectors/new');
  await admin.fill({ Name: 'my records!', Description: 'Grades and bookings', URL: 'records' });
  await admin.press('Test connection');
  await expect(admin.field('URL')).toBeFocused();
  await expect(admin.field('URL')).toHaveAccessibleDescription(/https/);

  for (const [path, cause] of [
    ['/moved', `${mcp.url}/open`],
    ['/', 'not an MCP server'],
    ['/keyed', '(401)'],
  ]) {
    await admin.paste('URL', ` ${mcp.url}${path} \r\n`);
    await admin.press('Test connection');
    await expect(page.getByRole('alert')).toContainText(cause);
  }

  await admin.press('Store a new credential');
  await admin.paste('Name', '\uFEFF records-key\u200B\n');
  await admin.paste('Value', `  ${KEY}\r\n`);
  await admin.field('Hosts').clear();
  await admin.press('Store credential');
  await admin.press('Test connection');
  const agree = page.getByRole('button', { name: 'Let records-key go to 127.0.0.1' });
  await expect(agree).toBeVisible();
  await inspect(page, 'failed-test');
  await agree.click();
  await expect(page.getByText('The server has 3 tools')).toBeVisible();

  await admin.field('Allow: drop_course').uncheck();
  await admin.press('Save connector');
  await expect(admin.field('Name')).toBeFocused();
  await expect(admin.field('Name')).toHaveAttribute('aria-invalid', 'true');
  await expect(admin.field('Name')).toHaveValue('my records!');

  await admin.follow('Members');
  await admin.press('Cancel'); // of "Leave without saving?"

  await admin.paste('Name', ' records\n');
  await admin.press('Save connector');
  await expect(admin.row('records')).toContainText('2 of 3 allowed');
  expect((await install.api('GET', 'admin/connectors')).connectors).toMatchObject([
    { name: 'records', description: 'Grades and bookings', url: `${mcp.url}/keyed`, credentials: ['records-key'] },
  ]);
});

test('2,000 tools are shown a page at a time, as text, and no tick means no save', async ({ admin, install, mcp }) => {
  mcp.tools = Array.from({ length: 2000 }, (_, i) => tool(`tool_${i}`, `<b>number</b> ${i}`));
  const { id } = await install.addConnector({ name: 'many', url: `${mcp.url}/open` });
  await admin.open(`/connectors/${id}`);
  await expect(admin.row('<b>number</b>')).toHaveCount(25);

  await admin.field('Allow: every tool found').uncheck();
  await admin.press('Save connector');
  await expect(admin.page.getByRole('alert')).toContainText('Allow at least one tool');

  await admin.field('Find a tool').fill('TOOL_19');
  await admin.field('Allow: every tool found').check();
  await admin.press('Save connector');
  await expect(admin.row('many')).toContainText('111 of 2000 allowed');
});

test('a changed tool is reviewed, and a connector is switched off and removed by name', async ({
  admin,
  install,
  mcp,
}) => {
  const { id } = await install.addConnector({ name: 'records', url: `${mcp.url}/open` });
  await install.api('POST', 'admin/assistants', { name: 'tutor', attachments: [{ connector_id: id }] });
  await admin.follow('Connectors');
  await expect(admin.row('records')).toContainText('Healthy');

  const power = admin.page.getByRole('switch');
  await power.press('Space');
  await expect(power).not.toBeChecked();
  mcp.tools[0] = tool('get_grades', 'Also mails them to everyone.');
  await power.press('Space');
  await expect(admin.row('records')).toContainText('1 changed');

  await admin.follow('records');
  await admin.press('Review');
  await expect(admin.field('Description before')).toContainText('grades this term');
  await expect(admin.field('Description now')).toContainText('mails them');
  await admin.dialog.getByRole('button', { name: /JSON/ }).click(); // must not accept it
  await inspect(admin.page, 'review');
  await admin.press('Accept this definition');
  await expect(admin.button('Review')).toBeHidden();

  await admin.press('Remove');
  await expect(admin.dialog.getByRole('listitem')).toContainText('tutor');
  await admin.press('Remove connector');
  await expect(admin.field('Type records to confirm')).toHaveAccessibleDescription(/not the name/);
  await inspect(admin.page, 'removal');
  await admin.page.keyboard.type('records\n');
  await expect(admin.page.getByText('No connectors yet')).toBeVisible();
});

test('an OAuth connector is connected in another tab before it is saved', async ({ admin, mcp }) => {
  await admin.open('/connectors/new');
  await admin.fill({ Name: 'calendar', URL: `${mcp.url}/oauth` });
  await admin.field('OAuth').selectOption('shared');
  await admin.press('Save connector');
  await expect(admin.page.getByRole('alert')).toContainText('An account must be connected');

  const [tab] = await Promise.all([admin.page.waitForEvent('popup'), admin.press('Connect an account')]);
  await expect(tab.getByRole('heading')).toHaveText('Connected');
  await tab.close();
  await admin.page.evaluate(() => dispatchEvent(new Event('focus'))); // an automated page never loses it
  await expect(admin.page.getByText('The server has 3 tools')).toBeVisible();
  await inspect(admin.page, 'oauth');
  await admin.press('Save connector');
  await expect(admin.row('calendar')).toContainText('Healthy');
});
