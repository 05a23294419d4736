import { Admin, expect, test } from './fixtures';
import { inspect } from './inspect';
import { OWNER } from './install';

test('an invited learner goes on to the app, and the link works once', async ({ admin, install, browser }) => {
  await admin.follow('Members');
  await admin.press('Invite someone');
  await admin.paste('Email', ' sam@school.example\n');
  await admin.press('Create link');
  const link = await admin.dialog.locator('pre').innerText();
  await admin.press('Done');

  const guest = new Admin(await browser.newPage());
  await guest.page.goto(link);
  await guest.fill({ 'Your name': 'Sam', Password: 'short' });
  await guest.press('Accept invitation');
  await expect(guest.field('Password')).toHaveAttribute('aria-invalid', 'true');
  await guest.fill({ Password: 'a longer password' });
  await guest.press('Accept invitation');
  await guest.page.waitForURL(`${install.url}/`);
  await guest.page.goto(link);
  await expect(guest.heading('This link does not work')).toBeVisible();

  await admin.page.reload();
  await expect(admin.row('sam@school.example')).toContainText(/Sam.*Learner/);
  await admin.press('Remove sam@school.example');
  await admin.press('Remove member');
  await expect(admin.dialog).toBeHidden();
  await guest.follow('Go to sign-in');
  await expect(guest.page.getByRole('alert')).toContainText('Your session has ended');
  await guest.page.close();
});

test('the owner changes password, signs in with it, and moves between workspaces', async ({ admin, install }) => {
  await install.api('POST', 'admin/assistants', { name: 'tutor' });
  await admin.follow('Your account');
  await admin.fill({ 'Current password': OWNER.password, 'New password': 'another long one' });
  await admin.press('Change password');
  await expect(admin.field('New password')).toBeEmpty();
  await admin.press('Sign out');

  await admin.fill({ Email: OWNER.email, Password: OWNER.password });
  await admin.press('Sign in');
  await expect(admin.page.getByRole('alert')).toContainText('password');
  await admin.fill({ Password: 'another long one' });
  await admin.press('Sign in');

  await admin.press('Workspace: riverside');
  await admin.press('New workspace');
  await admin.fill({ Name: 'hillside' });
  await admin.press('Create workspace');
  await expect(admin.page.getByRole('link', { name: '0 Assistants' })).toBeVisible();
  await admin.press('Workspace: hillside');
  await inspect(admin.page, 'workspaces');
  await admin.press('riverside Owner');
  await expect(admin.page.getByRole('link', { name: '1 Assistants' })).toBeVisible();
});
