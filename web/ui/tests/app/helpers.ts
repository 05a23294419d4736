import { execFileSync } from 'node:child_process';
import { expect, type Locator, type Page, test } from '@playwright/test';
import type { Tab } from '../support/tab';
import type { World } from '../support/world';

/** A way to call the API as someone. */
export async function client(world: World, user: string, role?: string) {
  const token = await world.token(user, role);
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const cookies: string[] = [];
  async function request(path: string, body?: object) {
    const response = await fetch(`http://127.0.0.1:${world.port}/v1/${path}`, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    cookies.push(...response.headers.getSetCookie().map((cookie) => cookie.split(';')[0]!));
    return response.json();
  }
  return { token, cookies, get: request, post: request };
}

const SEED = `
import json, sqlite3, sys
thread, texts = sys.argv[2], json.load(sys.stdin)
with sqlite3.connect(sys.argv[1], timeout=20) as db:
    db.executemany("INSERT INTO messages (thread_id, id, seq, role, text, interrupted, created_at) VALUES (?, ?, ?, ?, ?, 0, 0)",
        [(thread, f"00000000-0000-7000-8000-{i:012}", i + 1, ["user", "assistant"][i % 2], text) for i, text in enumerate(texts)])
    db.execute("UPDATE threads SET seq = ?, title = ? WHERE id = ?", (len(texts), texts[0], thread))
`;

/** Writes a thread straight into the database, the learner and the assistant taking turns. */
export async function seedThread(world: World, texts: string[]): Promise<string> {
  const { id } = await (await client(world, 'learner')).post('threads', { assistant: 'writer' });
  execFileSync('python3', ['-c', SEED, test.info().outputPath('data/sayso.db'), id], { input: JSON.stringify(texts) });
  return id;
}

/** Goes to Settings, changes something, and comes back. */
export async function inSettings({ page }: Tab, change: (dialog: Locator) => Promise<unknown>) {
  await page.locator('.places button').first().click();
  await change(page.getByRole('dialog'));
  await page.keyboard.press('Escape');
  await expect(page.getByRole('dialog')).toBeHidden();
}

export async function tabTo(page: Page, target: Locator, key = 'Tab') {
  const focused = () => target.evaluate((element) => element === document.activeElement);
  for (let presses = 0; presses < 40 && !(await focused()); presses++) await page.keyboard.press(key);
  await expect(target).toBeFocused();
}

export async function expectOver(top: Locator, under: Locator) {
  const [a, b] = [(await top.boundingBox())!, (await under.boundingBox())!];
  expect(Math.min(a.x + a.width, b.x + b.width)).toBeGreaterThan(Math.max(a.x, b.x));
  expect(Math.min(a.y + a.height, b.y + b.height)).toBeGreaterThan(Math.max(a.y, b.y));
}
