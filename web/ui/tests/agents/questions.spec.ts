import { readFileSync } from 'node:fs';
import { fieldsOf, firstDraft, read } from '../../src/questions/form';
import { inspect } from '../console/inspect';
import { KEY, McpServer } from '../console/mcp';
import { expect, test } from '../support/fixtures';

test('a form checks its fields, keeps what was typed, and can be declined', async ({ visit }) => {
  const tab = await visit();
  const { page } = tab;
  const form = page.getByRole('article', { name: 'Needs your answer' });
  await tab.choose('writer');
  await tab.type('reserve a room');
  await expect(form).toContainText('Which room would you like?');
  await expect(tab.textBox).toBeFocused();
  await expect(form.getByLabel('Seats')).toHaveValue('2');

  await form.getByLabel('Seats').fill('9');
  await form.getByLabel('Email').fill('ada');
  await tab.press('Send answer');
  await expect(form.getByLabel('Room')).toBeFocused();
  await expect(form.getByLabel('Room')).toHaveAccessibleDescription('This is required.');
  await expect(form.getByLabel('Seats')).toHaveAccessibleDescription('Enter 8 or less.');
  await expect(form.getByLabel('Email')).toHaveAccessibleDescription(/Enter an email address/);
  await inspect(page, 'form');

  await form.getByLabel('Room').selectOption('Laboratory');
  await form.getByLabel('Seats').fill(' 3 ');
  await form.getByLabel('Email').fill('ada@example.com');
  await form.getByLabel('Whiteboard').check();
  await form.getByLabel('Remind me').check();
  await Promise.all([page.waitForResponse('**/extend'), tab.press('More time')]);
  await tab.press('New conversation');
  await expect(form).toContainText('From another conversation');
  await page.locator('.threads button').click();
  await expect(form.getByText('From another conversation')).toBeHidden();
  await expect(tab.button('Send answer')).toBeEnabled();
  await form.getByLabel('Email').press('Enter');
  await expect(tab.steps.last()).toContainText('Answered');
  await expect(tab.steps.first()).toContainText(
    'accept {"email":"ada@example.com","extras":["Whiteboard"],"remind":true,"room":"lab","seats":3}',
  );

  await expect(tab.button('Stop')).toBeHidden();
  await tab.type('reserve a room');
  await expect(form.getByLabel('Email')).toHaveValue('');
  await tab.press('Decline');
  await expect(tab.steps.last()).toContainText('Declined');

  await test.step('an argument that spans lines is a block, whole', async () => {
    const code =
      'def mean(marks: list[float]) -> float:\n    """The average of some marks."""\n\n    return sum(marks) / len(marks)';
    await expect(tab.button('Stop')).toBeHidden();
    await tab.type(`echo ${JSON.stringify({ name: 'mean', code })}`);
    expect(await tab.card.locator('pre').textContent()).toBe(code);
    await inspect(page, 'code');
  });
});

test('a field sends the value that was meant, or says what is wrong', () => {
  const cases: [object, string | string[], unknown][] = [
    [{ type: 'number' }, '1,5', 1.5],
    [{ type: 'number' }, '٣٫٥', 3.5],
    [{ type: 'number' }, '1,500', /no thousands separator/],
    [{ type: 'number' }, '0x10', /Enter a number/],
    [{ type: 'number', minimum: 0 }, '-1', /0 or more/],
    [{ type: 'integer' }, '1.5', /whole number/],
    [{ type: 'integer' }, '9007199254740993', /or less/],
    [{ type: 'string', maxLength: 1 }, '😀', '😀'],
    [{ type: 'string', minLength: 3 }, 'ab', /Too short/],
    [{ type: 'string', format: 'uri' }, 'example.com', /full address/],
    [{ type: 'string' }, '  ', undefined],
    [{ type: 'array', maxItems: 1, items: { enum: ['a', 'b'] } }, ['a', 'b'], /at most 1/],
  ];
  for (const [property, draft, wanted] of cases) {
    const { value, fault } = read(fieldsOf({ properties: { x: property } })[0]!, draft);
    if (wanted instanceof RegExp) expect(fault).toMatch(wanted);
    else expect([value, fault]).toEqual([wanted, undefined]);
  }
  const [when] = fieldsOf({ properties: { x: { format: 'date-time', default: '2027-03-01T09:30:00+02:00' } } });
  expect(JSON.stringify(read(when!, firstDraft(when!)).value)).toBe('"2027-03-01T07:30:00.000Z"');
});

test('an admin connects a server in chat, and its token goes in one request and never comes back', async ({
  visit,
  world,
}, info) => {
  const mcp = new McpServer();
  await mcp.start();
  try {
    const tab = await visit();
    const { page } = tab;
    const carried: string[] = [];
    let received = '';
    page.on('request', (request) => request.postData()?.includes(KEY) && carried.push(request.url()));
    page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => (received += payload)));
    await page.evaluate(() => localStorage.clear());
    await page.goto(`${tab.network.url}#token=${await world.token('ada', 'admin')}&assistant=offline`);
    await expect(page.getByRole('navigation')).toContainText('Signed in as ada (school)');
    await tab.type(`connect our server at ${mcp.url}/keyed`);

    const prompt = page.getByRole('article', { name: 'Needs a secret' });
    await expect(prompt).toContainText(/It is sent only to 127\.0\.0\.1.*The assistant never sees it/);
    await expect(prompt.getByLabel('Token or key')).toHaveAttribute('type', 'password');
    await prompt.getByLabel('Token or key').fill(KEY);
    await inspect(page, 'secret');
    await tab.press('Save secret');
    await expect(tab.card).toContainText('get_grades');
    await tab.press('Approve');
    await expect(tab.replies.last()).toContainText(/Connected as.*get_grades/);

    expect(carried).toEqual([expect.stringMatching(/\/answer$/)]);
    expect(received).toContain('get_grades');
    for (const text of [received, await page.content(), readFileSync(info.outputPath('log.txt'), 'utf8')])
      expect(text).not.toContain(KEY);
    await page.setViewportSize({ width: 360, height: 640 });
    await expect(page.locator('.header').getByText('Signed in as ada (school)')).toBeVisible();
  } finally {
    mcp.stop();
  }
});
