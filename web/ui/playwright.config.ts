import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'tests',
  globalSetup: './tests/support/setup.ts',
  reporter: [['list'], ['./tests/support/tally.ts']],
  fullyParallel: true,
  forbidOnly: true,
  // The tests mostly wait for speech in real time, so they share two cores well.
  workers: 3,
  timeout: 120_000,
  expect: { timeout: 30_000 },
});
