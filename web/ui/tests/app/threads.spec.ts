import { inspect } from '../console/inspect';
import { expect, test } from '../support/fixtures';
import { seedThread } from './helpers';

const MARKDOWN = `## Study plan
Read **chapter *four*** and ~~skip~~ the \`<b>\` notes in my_file_name, 2 * 3 * 4.

1. Revise [the syllabus](https://school.example/syllabus)
   - then https://school.example/quiz.
2. Rest

> Little and often.

| Day | Topic |
|---|---|
| Monday | Limits |

[run](javascript:alert(1)) [data](data:text/html,x) [disguised](https://school.example@other.example/) [here](/console)
![chart](https://other.example/chart.png) <img src=x onerror=alert(1)><script>alert(1)</script>

\`\`\`html
<i>still arriving`;

test('Markdown is rendered, while markup stays text and nothing is fetched', async ({ visit, world }) => {
  const knots = ['['.repeat(20_000), '**a '.repeat(5000), '> '.repeat(5000), '- '.repeat(5000) + 'x'].join('\n\n');
  const [thread, knotted] = [
    await seedThread(world, ['**mine**', MARKDOWN]),
    await seedThread(world, ['knots', knots]),
  ];
  const tab = await visit();
  const { page, replies } = tab;
  const elsewhere: string[] = [];
  page.on('request', (request) => request.url().startsWith(tab.network.url) || elsewhere.push(request.url()));
  await page.goto(`${tab.network.url}#thread=${thread}`);

  await expect(replies.getByRole('heading')).toHaveText('Study plan');
  await expect(replies.locator('strong, em, s, code')).toHaveText(['chapter four', 'four', 'skip', '<b>']);
  await expect(replies.locator('ol > li')).toHaveCount(2);
  await expect(replies.locator('ol ul, blockquote, td, pre')).toHaveText([
    /then/,
    'Little and often.',
    'Monday',
    'Limits',
    '<i>still arriving',
  ]);
  expect(await replies.locator('a').evaluateAll((links) => links.map((link) => link.getAttribute('href')))).toEqual([
    'https://school.example/syllabus',
    'https://school.example/quiz',
    'https://other.example/chart.png',
  ]);
  await expect(replies).toContainText('the syllabus (school.example)');
  await expect(replies).toContainText('<img src=x onerror=alert(1)><script>');
  await expect(page.locator('.message.user p')).toHaveText('**mine**');
  await expect(tab.transcript.locator('img, script, b, i')).toHaveCount(0);
  await inspect(page, 'app-markdown');
  expect(elsewhere).toEqual([]);

  await page.goto(`${tab.network.url}#thread=${knotted}`);
  await expect(replies.locator('blockquote')).toHaveCount(7);
});

test('a thread of 5,000 messages is drawn a window at a time, and keeps the reader’s place', async ({
  visit,
  world,
}) => {
  const texts = Array.from({ length: 5000 }, (_, i) => `Message ${i + 1}. ${'Some more words here. '.repeat(i % 9)}`);
  await seedThread(world, texts);
  const tab = await visit();
  const { page, transcript } = tab;
  const messages = page.locator('.message');

  const openedMs = await page.locator('.threads button').evaluate(async (button: HTMLElement) => {
    const start = performance.now();
    button.click();
    while (!document.querySelector('.message')) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
  });
  await expect(page.getByText('Message 5000.')).toBeInViewport();
  await expect(messages).toHaveCount(150);

  // Each step must move what is on the screen by just that step, whether or not the window slid.
  const scroll = (by: number, steps: number) =>
    transcript.evaluate(
      async (view, [step, count]) => {
        const frames: number[] = [];
        let jump = 0;
        for (let i = 0; i < count; i++) {
          const row = [...view.querySelectorAll('.message')].find((one) => one.getBoundingClientRect().top > 0)!;
          const [top, start] = [row.getBoundingClientRect().top, performance.now()];
          view.scrollBy(0, step);
          await new Promise(requestAnimationFrame);
          frames.push(performance.now() - start);
          jump = Math.max(jump, Math.abs(row.getBoundingClientRect().top - top + step));
        }
        return { jump, frames: frames.toSorted((a, b) => a - b) };
      },
      [by, steps],
    );
  const [up, down] = [await scroll(-400, 90), await scroll(400, 40)];
  expect(Math.max(up.jump, down.jump)).toBeLessThan(2);
  await expect(messages).toHaveCount(150);
  await expect(page.getByText('Message 5000.')).toHaveCount(0);
  const [median, worst] = [up.frames[45]!, up.frames.at(-1)!].map(Math.round);
  console.log(`5,000 messages: opened in ${Math.round(openedMs)} ms; frames took ${median} ms, at worst ${worst} ms`);

  await tab.press('Go to the latest message');
  await expect(page.getByText('Message 5000.')).toBeInViewport();
  await scroll(-400, 3);
  await tab.type('help');
  await expect(tab.replies.last()).toContainText('You can say');
  await expect(tab.replies.last()).toBeInViewport();
});
