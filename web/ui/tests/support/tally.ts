import type { FullResult, Reporter, Suite } from '@playwright/test/reporter';

/** Ends the output with one line of totals. */
export default class Tally implements Reporter {
  private suite?: Suite;
  private ok = false;

  onBegin(_config: unknown, suite: Suite) {
    this.suite = suite;
  }

  onEnd({ status }: FullResult) {
    this.ok = status === 'passed';
  }

  async onExit() {
    const tests = this.suite?.allTests() ?? [];
    const passed = tests.filter((test) => test.outcome() === 'expected').length;
    // A run can also fail outside any test, as when the stage does not build.
    console.log(`${passed} passed, ${Math.max(tests.length - passed, this.ok ? 0 : 1)} failed`);
  }
}
