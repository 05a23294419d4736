import { execFileSync } from 'node:child_process';
import { expect, test } from './fixtures';
import { inspect } from './inspect';

/** A month of three assistants, with quiet weekends, and a day that is far along. */
const history = `
import sqlite3, sys, time
today = int(time.time()) // 86400
with sqlite3.connect(sys.argv[1]) as db:
    for ago in range(30):
        busy = 1 if (today - ago) % 7 in (2, 3) else 4 + ago * 5 % 3
        for assistant, provider, size in [("tutor", "Gemini", 30), ("librarian", "xAI", 12), ("front-desk", "xAI", 5)]:
            n = size * (10 if ago == 0 else busy)
            db.execute("INSERT INTO usage_days VALUES ('riverside', ?, ?, ?, ?, ?, ?, ?, ?)",
                       (today - ago, assistant, provider, n * 60000, n * 4000, n * 500, n // 4, n // 4))
    for learner, name, used in [("", "call_ms", 470 * 60000), ("", "tokens", 2115000), ("sam", "call_ms", 95 * 60000), ("sam", "tokens", 310000)]:
        db.execute("INSERT INTO cap_counters VALUES ('riverside', '', ?, ?, ?, ?)", (learner, name, used, (today + 2) * 86400000000))
`;

test('usage is charted, and an admin lowers a cap', async ({ admin, install }, info) => {
  const { page } = admin;
  await admin.follow('Usage');
  await expect(page.getByText('No call minutes in this period')).toBeVisible();
  execFileSync('python3', ['-c', history, info.outputPath('data/sayso.db')]);
  await install.api('POST', 'admin/assistants', { name: 'tutor' });
  const site = { title: 'Course portal', enabled: true, origins: ['https://portal.example'], assistants: ['tutor'] };
  await install.api('POST', 'admin/sites', site);
  await page.reload();

  await admin.press('Change caps');
  const minutes = admin.dialog.getByRole('group', { name: 'The whole workspace' }).getByLabel('Call minutes a day');
  await minutes.fill('200000');
  await admin.press('Save');
  await expect(admin.dialog.getByRole('alert')).toContainText('at most 100,000');
  await inspect(page, 'caps-editor');
  await minutes.fill('500');
  await admin.press('Save');
  await expect(page.getByRole('region', { name: 'Whole workspace' })).toContainText(/Near\s*470 of 500/);
  await expect(page.getByRole('img', { name: /Call minutes a day, by assistant.*at most 470/ })).toBeVisible();
  await inspect(page, 'usage');

  await page.getByRole('button', { name: /Tokens$/ }).click();
  await admin.field('Split').selectOption('By provider');
  await admin.press('Show table');
  await expect(page.getByRole('columnheader')).toHaveText(['Day', 'Gemini', 'xAI']);
  await expect(admin.row('1,350,000').getByRole('cell')).toHaveText(['1,350,000', '765,000']);
  await inspect(page, 'usage-table');

  await admin.press('Change the caps of Course portal');
  await admin.dialog.getByRole('group', { name: 'The whole site' }).getByLabel('Calls at once').fill('30');
  await admin.press('Save');
  await expect(page.getByRole('region', { name: 'Course portal' })).toContainText('0 of 30');
});
