import type { Rule } from '../support/world';

export const calls = (when: string, name: string, args: object, say = ''): Rule => ({
  when,
  say,
  calls: [{ name, arguments: args }],
});

export const books = (day: string) => calls(day, 'records__book_session', { day });

export const step = (id: string, assistant: string, title: string, task: string, ...depends_on: string[]) => ({
  id,
  assistant,
  title,
  task,
  depends_on,
});

export const proposes = (when: string, title: string, ...steps: ReturnType<typeof step>[]) =>
  calls(when, 'agents__propose_plan', { title, steps });

/** What a model says to anything else. */
export const says = (say: string, when = ''): Rule => ({ when, say });
