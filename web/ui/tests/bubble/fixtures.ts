import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test as base, expect, type Page } from '@playwright/test';
import axe from 'axe-core';
import type { SaysoBubbleElement } from '../../src/loader/widget';
import { Network } from '../support/network';
import { routeMedia, tapSpeaker, watchMicrophone } from '../support/probes';
import { speech } from '../support/sound';
import { REQUEST, Tab } from '../support/tab';
import { World } from '../support/world';
import { Partner, SECRET, sign } from './partner';

declare global {
  interface Window {
    heard: string[];
  }
}

export const installed = (program: string) =>
  execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();

/** A partner's page, in the words of someone using it. */
export class Course {
  constructor(
    readonly page: Page,
    private readonly network: Network,
  ) {}

  get launcher() {
    return this.page.locator('sayso-bubble button');
  }

  get frame() {
    return this.page.locator('sayso-bubble iframe');
  }

  heard = () => this.page.evaluate(() => window.heard);
  events = async () => (await this.heard()).filter((line) => line.startsWith('sayso-'));

  /** Runs a script of the page's own. */
  async script<T>(run: (bubble: SaysoBubbleElement, value: T) => unknown, value?: T) {
    await this.page.locator('sayso-bubble:defined').evaluate(run, value);
  }

  /** What is in Sayso's frame. A frame has all of a page that a Tab uses. */
  async inside(address = /\/embed\//): Promise<Tab> {
    const find = () => this.page.frames().find((frame) => address.test(frame.url()));
    await expect.poll(() => !!find()).toBe(true);
    return new Tab(find() as unknown as Page, this.network);
  }

  async open(url: string): Promise<Tab> {
    await this.page.goto(url);
    await this.launcher.click();
    return this.inside();
  }
}

/** Comes to the card as a mouse does, and presses Approve. */
export async function approve(tab: Tab) {
  await tab.card.getByRole('timer').hover();
  await tab.press('Approve');
  await expect(tab.steps.last()).toContainText(/Approved.*It ran/);
}

/** Runs axe-core, dark on a phone and light on a desktop. With SCREENSHOTS set to a folder, it also saves pictures. */
export async function inspect(course: Course, tab: Tab, name: string) {
  const { page } = course;
  for (const target of [page, tab.page])
    if (!(await target.evaluate(() => 'axe' in window))) await target.evaluate(axe.source);
  for (const [width, height, colorScheme] of [
    [360, 640, 'dark'],
    [1000, 780, 'light'],
  ] as const) {
    await Promise.all([page.setViewportSize({ width, height }), page.emulateMedia({ colorScheme })]);
    await tab.page.waitForFunction((wanted) => innerWidth === wanted, Math.min(width, 400));
    for (const [target, scope] of [
      [page, 'sayso-bubble'],
      [tab.page, 'html'],
    ] as const) {
      const found = await target.evaluate(async (selector) => {
        const options = { iframes: false, preload: false, rules: { 'target-size': { enabled: true } } };
        const { violations } = await Reflect.get(window, 'axe').run(selector, options);
        return violations.flatMap(({ id, nodes }: axe.Result) => nodes.map(({ html }) => `${id}: ${html}`));
      }, scope);
      expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
    }
    const folder = process.env.SCREENSHOTS;
    if (folder)
      await page.screenshot({
        path: `${folder}/${name}-${colorScheme}.png`,
        clip: (await course.frame.boundingBox())!,
      });
  }
}

interface Shared {
  /** `partner` and `portal` are the site's origins, and `stranger` is not. */
  sites: Record<'partner' | 'portal' | 'stranger', Partner>;
  world: World;
}

interface Fixtures {
  network: Network;
  partner: Partner;
  course: Course;
  /** What has reached the MCP server during this test. */
  ran(): Promise<string[]>;
}

// A worker's tests share a server and a browser, and each has a learner of its own.
export const test = base.extend<Fixtures, Shared>({
  launchOptions: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, provide, { project, workerIndex }) => {
      const wav = join(project.outputDir, `bubble-${workerIndex}.wav`);
      speech(REQUEST)(wav);
      const args = [
        '--disable-gpu',
        '--site-per-process',
        // In place of Playwright's list, which switches off the partitioned storage that every real browser has.
        '--disable-features=MediaRouter,PaintHolding,Translate,OptimizationHints,HttpsUpgrades',
        '--use-fake-device-for-media-stream',
        '--use-fake-ui-for-media-stream',
        `--use-file-for-fake-audio-capture=${wav}`,
        '--allow-loopback-in-peer-connection',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
      ];
      await provide({ executablePath: installed('chromium'), args });
    },
    { scope: 'worker' },
  ],
  contextOptions: { reducedMotion: 'reduce' },
  viewport: { width: 1000, height: 780 },
  actionTimeout: 30_000,

  sites: [
    // oxlint-disable-next-line no-empty-pattern -- as above
    async ({}, provide) => {
      const [partner, portal, stranger] = await Promise.all([1, 2, 3].map(() => new Partner().start()));
      await provide({ partner, portal, stranger });
      for (const site of [partner, portal, stranger]) site.stop();
    },
    { scope: 'worker' },
  ],

  world: [
    async ({ sites }, provide, { project, workerIndex }) => {
      const world = new World(join(project.outputDir, `bubble-${workerIndex}`));
      const origins = [sites.partner.origin, sites.portal.origin];
      const site = { origins, assistants: ['xai', 'writer', 'openai', 'lead', 'secretary'], secret: SECRET };
      try {
        await world.start([
          { ...site, name: 'courses' },
          { ...site, name: 'open-day', anonymous: { enabled: true } },
        ]);
        await provide(world);
      } finally {
        await world.stop();
      }
    },
    { scope: 'worker', timeout: 60_000 },
  ],

  async network({ world }, provide) {
    const network = new Network(world.port);
    await network.start();
    await provide(network);
    network.stop();
    expect(await world.violations()).toEqual([]);
  },

  async partner({ sites, network }, provide, { testId, repeatEachIndex }) {
    for (const site of Object.values(sites)) {
      const jwt = () => sign({ sub: `${testId}-${repeatEachIndex}` });
      Object.assign(site, { sayso: network.url.slice(0, -1), tokensAsked: 0, jwt });
    }
    await provide(sites.partner);
  },

  async course({ network, page, context }, provide) {
    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(String(error.error().stack)));
    await context.exposeFunction('routeAnswer', (sdp: string) => network.route(sdp));
    await context.exposeFunction('violated', (what: string) => faults.push(what));
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (e) => violated(e.violatedDirective + ' ' + e.blockedURI))`,
    );
    for (const probe of [tapSpeaker, watchMicrophone, routeMedia]) await context.addInitScript(probe);
    await provide(new Course(page, network));
    expect(await context.cookies()).toEqual([]);
    await Promise.all(context.pages().map((open) => open.close()));
    expect(faults).toEqual([]);
  },

  async ran({ world }, provide) {
    const before = (await world.calls()).length;
    await provide(async () => (await world.calls()).slice(before));
  },
});

export { expect };
