import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { type Browser, type BrowserContext, test as base, chromium, expect, type Page } from '@playwright/test';
import { Network } from './network';
import { routeMedia, tapSpeaker, watchMicrophone } from './probes';
import { type Microphone, silence } from './sound';
import { Tab } from './tab';
import { World } from './world';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--use-fake-device-for-media-stream',
  '--allow-loopback-in-peer-connection',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export interface Device {
  microphone?: Microphone | 'blocked';
}

export interface Visit {
  user?: string;
  /** Runs before the sign-in link is opened. */
  prepare?(tab: Tab): unknown;
}

interface Fixtures {
  /** Added to the server's configuration. */
  settings: object;
  world: World;
  /** Starts a browser, and returns a way to sign in on it in a fresh profile. */
  device(device?: Device): Promise<(visit?: Visit) => Promise<Tab>>;
  /** Signs in on a new browser. */
  visit(options?: Device & Visit): Promise<Tab>;
}

interface WorkerFixtures {
  /** Serves every test whose microphone is silent: starting a browser costs more than most tests do. */
  silentBrowser: () => Promise<Browser>;
}

export const test = base.extend<Fixtures, WorkerFixtures>({
  silentBrowser: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, provide, { project, workerIndex }) => {
      let browser: Promise<Browser> | undefined;
      await provide(() => (browser ??= launch(silence, join(project.outputDir, `silence-${workerIndex}.wav`))));
      await (await browser)?.close();
    },
    { scope: 'worker' },
  ],

  settings: [{}, { option: true }],

  async world({ settings }, provide, info) {
    const world = new World(info.outputPath());
    try {
      await world.start([], settings);
      await provide(world);
      expect(await world.violations()).toEqual([]);
    } finally {
      await world.stop();
    }
  },

  async device({ world, silentBrowser }, provide, info) {
    const opened: (Browser | BrowserContext)[] = [];
    const networks: Network[] = [];
    const faults: string[] = [];
    const watch = (page: Page) => {
      page.on('pageerror', (error) => faults.push(String(error.stack)));
      page.on('dialog', (dialog) => dialog.type() === 'alert' && faults.push(`a script ran: ${dialog.message()}`));
      page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    };

    await provide(async ({ microphone = silence } = {}) => {
      const shared = microphone === silence;
      const browser = await (shared ? silentBrowser() : launch(microphone, info.outputPath('microphone.wav')));
      if (!shared) opened.push(browser);
      return async ({ user = 'learner', prepare } = {}) => {
        const network = new Network(world.port);
        networks.push(network);
        await network.start();
        const context = await browser.newContext({ reducedMotion: 'reduce', viewport: { width: 1000, height: 720 } });
        if (shared) opened.push(context);
        context.setDefaultTimeout(30_000);
        context.on('page', watch);
        await context.exposeFunction('routeAnswer', (sdp: string) => network.route(sdp));
        for (const probe of [tapSpeaker, watchMicrophone, routeMedia]) await context.addInitScript(probe);
        const tab = new Tab(await context.newPage(), network);
        await prepare?.(tab);
        await tab.page.goto(`${network.url}#token=${await world.token(user)}`);
        return tab;
      };
    });

    await Promise.all(opened.map((each) => each.close()));
    for (const network of networks) network.stop();
    expect(faults).toEqual([]);
  },

  visit: ({ device }, provide) => provide(async (options) => (await device(options))(options)),
});

function launch(microphone: NonNullable<Device['microphone']>, wav: string): Promise<Browser> {
  const args = [...FLAGS];
  if (microphone === 'blocked') {
    args.push('--deny-permission-prompts');
  } else {
    microphone(wav);
    args.push('--use-fake-ui-for-media-stream', `--use-file-for-fake-audio-capture=${wav}`);
  }
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args });
}

/** Opens another tab in the same profile. */
export async function anotherTab({ page, network }: Tab, url: string): Promise<Tab> {
  const tab = new Tab(await page.context().newPage(), network);
  await tab.page.goto(url);
  return tab;
}

export { expect };
