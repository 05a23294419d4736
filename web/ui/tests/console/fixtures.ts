import { execFileSync } from 'node:child_process';
import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { Install } from './install';
import { McpServer } from './mcp';

/** The console, in the words of someone using it. While a dialog is open, they see only that. */
export class Admin {
  private readonly front: Locator;

  constructor(readonly page: Page) {
    this.front = page.locator('dialog[open], body:not(:has(dialog[open]))');
  }

  field = (label: string) => this.front.getByLabel(label, { exact: true });
  button = (name: string) => this.front.getByRole('button', { name, exact: true });
  press = (name: string) => this.button(name).click();
  follow = (name: string) => this.page.getByRole('link', { name, exact: true }).first().click();
  heading = (name: string) => this.page.getByRole('heading', { name, exact: true });
  row = (text: string) => this.page.getByRole('row').filter({ hasText: text });
  open = (path: string) => this.page.evaluate((hash) => void (location.hash = hash), path);

  get dialog() {
    return this.page.getByRole('dialog');
  }

  async fill(values: Record<string, string>) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  /** Puts text in a field as a paste does. */
  async paste(label: string, text: string) {
    await this.field(label).selectText();
    await this.page.keyboard.insertText(text);
  }
}

interface Fixtures {
  install: Install;
  mcp: McpServer;
  /** Someone who has not signed in. */
  visitor: Admin;
  /** The same page, signed in as the owner of a new workspace. */
  admin: Admin;
}

export const test = base.extend<Fixtures>({
  launchOptions: {
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: [
      '--disable-gpu',
      '--use-fake-device-for-media-stream',
      '--use-fake-ui-for-media-stream',
      '--use-file-for-fake-audio-capture=/dev/null',
      '--allow-loopback-in-peer-connection',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  },
  contextOptions: { reducedMotion: 'reduce' },
  actionTimeout: 30_000,

  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async install({}, provide, info) {
    const install = new Install(info.outputPath());
    try {
      await install.start();
      await provide(install);
    } finally {
      await install.stop();
    }
  },

  // oxlint-disable-next-line no-empty-pattern -- as above
  async mcp({}, provide) {
    const mcp = new McpServer();
    await mcp.start();
    await provide(mcp);
    mcp.stop();
  },

  async visitor({ page, context }, provide) {
    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(String(error.error().stack)));
    context.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    await provide(new Admin(page));
    expect(faults).toEqual([]);
  },

  async admin({ install, visitor }, provide) {
    await install.setUp();
    await visitor.page.goto(`${install.url}/console#token=${install.token}`);
    await expect(visitor.heading('Overview')).toBeVisible();
    await provide(visitor);
  },
});

export { expect };
