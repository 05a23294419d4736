import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch } from 'puppeteer-core';
import { BOOKING, REQUEST } from '../support/tab';
import { test as base, expect, installed } from './fixtures';

const off = (names: string[]) => Object.fromEntries(names.map((name) => [name, false]));

const PREFERENCES = {
  'media.navigator.streams.fake': true,
  'media.navigator.permission.disabled': true,
  // Whatever else it might look up, every name is loopback.
  'network.dns.native-is-localhost': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  ...off([
    'app.normandy.enabled',
    'app.update.auto',
    'browser.region.update.enabled',
    'browser.safebrowsing.malware.enabled',
    'browser.safebrowsing.phishing.enabled',
    'datareporting.healthreport.uploadEnabled',
    'datareporting.policy.dataSubmissionEnabled',
    'datareporting.usage.uploadEnabled',
    'dom.push.connection.enabled',
    'extensions.systemAddon.update.enabled',
    'extensions.update.enabled',
    'media.gmp-manager.updateEnabled',
    'network.captive-portal-service.enabled',
    'network.connectivity-service.enabled',
    'toolkit.telemetry.enabled',
  ]),
};

// Firefox runs no audio without a sound card, so it gets a sound server of its own that plays to nowhere.
const test = base.extend<{ soundServer: string }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async soundServer({}, provide) {
    const folder = mkdtempSync(join(tmpdir(), 'sayso-sound-'));
    const socket = join(folder, 'socket');
    const modules = ['module-null-sink', `module-native-protocol-unix auth-anonymous=1 socket=${socket}`];
    const args = [
      '-n',
      '--exit-idle-time=-1',
      '--use-pid-file=no',
      '--disable-shm',
      ...modules.map((line) => `--load=${line}`),
    ];
    const server = spawn(installed('pulseaudio'), args, {
      env: { HOME: folder, XDG_RUNTIME_DIR: folder },
      stdio: 'ignore',
    });
    try {
      await expect.poll(() => existsSync(socket)).toBe(true);
      await provide(`unix:${socket}`);
    } finally {
      server.kill('SIGKILL');
      rmSync(folder, { recursive: true, maxRetries: 3 });
    }
  },
});

// Firefox offers WebRTC no loopback address, so against a server on loopback the call falls back to the WebSocket.
test('a call with an approval works in Firefox', async ({ partner, world, ran, soundServer }) => {
  const browser = await launch({
    browser: 'firefox',
    executablePath: installed('firefox-esr'),
    env: { ...process.env, PULSE_SERVER: soundServer },
    extraPrefsFirefox: PREFERENCES,
    defaultViewport: { width: 1000, height: 780 },
    timeout: 90_000,
  });
  try {
    const [page] = await browser.pages();
    partner.sayso = `http://127.0.0.1:${world.port}`;
    await page.goto(partner.page({ assistant: 'openai' }));
    await (await page.waitForSelector('sayso-bubble >>> button'))!.click();
    const frame = await page.waitForFrame((candidate) => candidate.url().includes('/embed/'));
    const text = (selector: string) =>
      frame.evaluate((css) => document.querySelector(css)?.textContent ?? '', selector);
    const press = async (selector: string) => (await frame.waitForSelector(selector))!.click();

    // The fake microphone is a tone, and this assistant's provider records what it hears.
    const taped = async () => Buffer.from((await world.tape()).pcm, 'base64');
    const before = (await taped()).length;
    await press('.welcome .primary');
    await expect
      .poll(async () => (await taped()).subarray(before).filter((byte) => byte > 8 && byte < 248).length)
      .toBeGreaterThan(8000);

    await page.$eval('sayso-bubble', (bubble) => bubble.setAttribute('assistant', 'xai'));
    await expect.poll(() => text('h1')).toBe('Tutor on xai');
    await press('.welcome .primary');
    await expect.poll(() => text('.call-bar')).toMatch(/WebRTC|WebSocket/);
    await press('.call-bar button:has(.icon-mic)');
    await expect.poll(() => text('.call-bar')).toContain('Unmute');
    await frame.type('textarea', `${REQUEST}\n`);
    await expect.poll(() => text('.card')).toMatch(/Monday.*Microphone paused/);
    expect(await ran()).toEqual([]);
    await frame.hover('.card header');
    await press('.choices .primary[aria-disabled="false"]');
    await expect.poll(() => text('.step')).toMatch(/Approved.*It ran/);
    expect(await ran()).toEqual([BOOKING]);
  } finally {
    await browser.close();
  }
});
