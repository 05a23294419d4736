import { execFileSync } from 'node:child_process';
import { Admin, expect, test } from './fixtures';
import { inspect } from './inspect';

/** A call that met every kind of trouble. Each mark is its kind, name, start, end and outcome. */
const troubled = `
import json, sqlite3, sys, time
marks = [dict(kind=k, name=n, start_ms=int(a * 1000), end_ms=int(b * 1000), outcome=o, frames=f[0] if f else 0) for k, n, a, b, o, *f in [
    ("transport", "webrtc", 0.3, 61, ""), ("provider", "Gemini Live", 0.4, 84, ""), ("turn", "speech", 9, 9.7, "answered"),
    ("turn", "speech", 22, 24.6, "answered"), ("tool", "get_grades", 22.4, 24, "succeeded"), ("tool", "get_plan", 22.4, 23, "succeeded"),
    ("turn", "speech", 38, 38.6, "answered"), ("approval", "email_tutor", 38.6, 52, "approved"), ("tool", "email_tutor", 52, 54, "failed"),
    ("loss", "", 55, 61, "", 96), ("transport", "websocket", 64, 128, ""), ("failure", "Gemini Live", 84, 84, "dropped"),
    ("provider", "xAI", 85, 128, ""), ("turn", "typing", 96, 96.8, "answered"), ("approval", "book_slot", 96.8, 118, "denied"),
    ("tool", "book_slot", 118, 118, "not_run")]]
id = "%08x-0000" % (int(time.time() * 1000 - 600000) >> 16)
summary = dict(id=id, user="sam", email="sam@school.example", assistant="tutor", started_at="2027-01-01T09:30:00Z", length_ms=128000,
    transport="websocket", provider="xAI", failovers=1, setup_ms=410, first_sound_ms=930, frames_received=6100, frames_concealed=96)
summary.update(frames_dropped=0, marks_left_out=0)
with sqlite3.connect(sys.argv[1]) as db:
    db.execute("INSERT INTO timelines VALUES (?, 'riverside', 'sam', '', 'hangup', ?, ?)", (id, json.dumps(summary), json.dumps(marks)))
`;

test('a live call and a past one each have a timeline', async ({ admin, install }, info) => {
  const { page } = admin;
  await install.api('POST', 'admin/assistants', {
    name: 'tutor',
    greeting: 'Hello.',
    voices: [{ provider: 'offline' }],
  });
  await admin.follow('Calls');
  await expect(page.getByText('No calls yet')).toBeVisible();
  await admin.follow('assistant');
  const opened = page.context().waitForEvent('page');
  await admin.follow('Try it tutor');
  const app = new Admin(await opened);
  await expect(app.page.getByRole('region', { name: 'Call', exact: true })).toContainText(/WebRTC|WebSocket/);

  execFileSync('python3', ['-c', troubled, info.outputPath('data/sayso.db')]);
  await page.bringToFront();
  await admin.follow('Calls');
  await expect(admin.row('ada@school.example')).toContainText(/over Web.*\d m?s.*Live/);
  await expect(admin.row('sam@school.example')).toContainText(/xAI over WebSocket2 min 8 s930 ms1.5%Hung up/);
  await inspect(page, 'calls');
  await admin.follow('ada@school.example');
  await expect(page.getByRole('img', { name: /events over/ })).toContainText(/TransportWeb/);
  const { calls } = await install.api('GET', 'admin/calls');
  await install.api('DELETE', `admin/calls/${calls[0].id}`);
  await expect(page.getByText(/Ended by admin at 0:/)).toBeVisible();
  await app.page.close();

  await admin.follow('Calls');
  await admin.follow('sam@school.example');
  await page.locator('[data-kind=approval]').first().hover();
  await expect(page.getByText('Approval of email_tutor · at 0:38.6 · 13.4 s · Approved')).toBeVisible();
  await inspect(page, 'timeline');
  await admin.press('Show table');
  await expect(admin.row('Lost audio').getByRole('cell')).toHaveText([/Lost/, /Loss/, /0:55.0/, /6.0 s/, /96 frames/]);
  await expect(page.locator('tbody tr')).toHaveCount(16);
  await inspect(page, 'timeline-table');
});
