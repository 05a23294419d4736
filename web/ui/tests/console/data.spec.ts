import { readFile } from 'node:fs/promises';
import { expect, test } from './fixtures';
import { inspect } from './inspect';

test('an admin finds a learner, exports their data and erases it', async ({ admin, install }) => {
  const { page } = admin;
  const { url } = await install.api('POST', 'admin/invitations', { email: 'sam@school.example' });
  const code = url.split('#invite=')[1];
  await install.api('POST', 'auth/accept-invitation', { code, name: 'Sam Okafor', password: 'a long enough password' });

  await admin.follow('Learner data');
  await admin.paste('Person', ' Sam@School.example\n');
  await admin.press('Find');
  await expect(admin.heading('Sam Okafor')).toBeVisible();
  await inspect(page, 'learner-data');

  const saved = page.waitForEvent('download');
  await admin.press('Export the data of sam@school.example');
  expect(JSON.parse(await readFile(await (await saved).path(), 'utf8'))).toMatchObject({
    email: 'sam@school.example',
    members: [{ role: 'learner' }],
  });

  await admin.press('Erase the data of sam@school.example');
  await admin.fill({ 'Type erase to confirm': 'erase' });
  await admin.press('Erase data');
  await expect(admin.dialog).toHaveCount(0, { timeout: 30_000 });
  await admin.fill({ Person: 'sam@school.example' });
  await admin.press('Find');
  await expect(page.getByText('Nothing is stored under that name')).toBeVisible();
});
