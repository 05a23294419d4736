import type { PlanStep } from '../protocol/types';

/** Groups steps so that each comes one stage after the last that it needs. Those of a stage can run side by side. */
export function stages(steps: PlanStep[]): PlanStep[][] {
  const found: PlanStep[][] = [];
  for (let left = steps; left.length > 0;) {
    const waiting = new Set(left.map(({ id }) => id));
    const free = left.filter(({ depends_on }) => !depends_on?.some((id) => waiting.has(id)));
    const stage = free.length > 0 ? free : left; // the server refuses a cycle, but one must not hang the page
    found.push(stage);
    left = left.filter((step) => !stage.includes(step));
  }
  return found;
}
