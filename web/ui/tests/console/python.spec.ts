import { expect, test } from './fixtures';
import { inspect } from './inspect';

test('a Python tool is written, tested, attached, changed and restored', async ({ admin, install }) => {
  const { page } = admin;
  const tutor = await install.api('POST', 'admin/assistants', { name: 'tutor', title: 'Tutor' });
  await admin.follow('Python tools');
  await admin.follow('New tool');
  await admin.press('Run');
  await expect(admin.field('Returned')).toHaveText('91.8');

  await admin.paste('Code', '```python\r\ndef share(total: int, people: int) -> int:\r\n\t"""Shares fairly."""');
  await page.keyboard.type('\nreturn total // (people');
  await admin.press('Save tool');
  await expect(admin.field('Code')).toHaveAccessibleDescription(/Line 4: SyntaxError/);
  await expect(page.locator('.marked')).toHaveText('4');
  await page.keyboard.type(')');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Tab');
  await expect(admin.field('Arguments')).toBeFocused();
  await admin.fill({ Arguments: '{"total": 18014398509481986, "people": 0}' });
  await admin.press('Run');
  await expect(page.getByRole('alert')).toContainText('Line 4ZeroDivisionError');
  await admin.field('Attach to Tutor').click();
  await admin.press('Save tool');
  await expect(admin.heading('share')).toBeVisible();

  const first = await admin.field('Code').inputValue();
  expect(first).toMatch(/^def share/);
  await admin.paste('Code', first.replace('(people)', 'max(people, 1)'));
  await admin.press('Save tool');
  await expect(admin.row('In use')).toContainText('2 In use');
  await admin.fill({ Arguments: '{"total": 18014398509481986, "people": 2}' });
  await admin.press('Run');
  await expect(admin.field('Returned')).toHaveText('9007199254740993');
  await inspect(page, 'python-editor');

  await admin.press('View version 1');
  await expect(page.locator('[data-change="+"]')).toContainText('max(people, 1)');
  await inspect(page, 'python-version');
  await admin.press('Restore as version 3');
  await expect(admin.field('Code')).toHaveValue(first);

  await admin.follow('Python tools');
  await expect(admin.row('Shares fairly.')).toContainText('1 assistant');
  await inspect(page, 'python-tools');
  await admin.open(`/assistants/${tutor.id}`);
  await admin.field('Use share').click();
  await expect(admin.field('Use share')).not.toBeChecked();
  expect((await install.api('GET', 'admin/python-tools')).tools).toMatchObject([
    { name: 'share', version: 3, require_approval: true, attachments: [] },
  ]);
});
