import { expect, type Page } from '@playwright/test';
import axe from 'axe-core';

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 360, height: 740 };

/**
 * Runs axe-core on a desktop in the light and on a phone in the dark, where nothing may stick out sideways either.
 * With SCREENSHOTS set to a folder, it takes all four pairings, and saves a picture of each.
 */
export async function inspect(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  const views = [
    [PHONE, 'dark'],
    ...(folder
      ? [
          [PHONE, 'light'],
          [DESKTOP, 'dark'],
        ]
      : []),
    [DESKTOP, 'light'],
  ];
  await expect(page.locator('h1')).toBeVisible();
  await expect(page.locator('.loading')).toHaveCount(0);
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const [size, colorScheme] of views) {
    await Promise.all([page.setViewportSize(size), page.emulateMedia({ colorScheme })]);
    const found = await page.evaluate(async () => {
      const options = { iframes: false, resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } };
      const { violations } = await window.axe.run(options);
      const wide = [document.documentElement, ...document.querySelectorAll('dialog')].filter(
        (box) => box.scrollWidth > box.clientWidth,
      );
      return [
        ...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        ...wide.map((box) => `too wide: ${box.tagName}`),
      ];
    });
    expect.soft(found, `${name}, ${size.width} px, ${colorScheme}`).toEqual([]);
    if (folder)
      await page.screenshot({
        path: `${folder}/${name}-${size.width}-${colorScheme}.png`,
        fullPage: !(await page.locator('dialog').count()),
      });
  }
}
