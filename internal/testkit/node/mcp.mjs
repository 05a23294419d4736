// @ts-check
// Uses /v1/mcp through the official client, and prints what it saw as JSON.
// Arguments: the server's address, an MCP secret, and the token of the user who answers the cards.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [base, secret, token] = process.argv.slice(2);

/** @type {(path: string, bearer: string, body?: object) => Promise<Response>} */
const api = (path, bearer, body) =>
  fetch(`${base}/v1/${path}`, {
    method: body ? 'POST' : 'GET',
    headers: { Authorization: `Bearer ${bearer}`, 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  });

/** @type {() => Promise<{ id: string }[]>} */
const pending = async () => (await (await api('approvals?state=pending', token)).json()).approvals;

const client = new Client({ name: 'sayso-test', version: '1' });
/** @type {string[]} */
const faults = [];
client.onerror = (error) => faults.push(String(error));
await client.connect(
  new StreamableHTTPClientTransport(new URL(`${base}/v1/mcp`), { requestInit: { headers: { Authorization: `Bearer ${secret}` } } }),
);

/** @type {(name: string, args: Record<string, unknown>, options?: object) => Promise<string>} */
async function call(name, args, options) {
  const { content } = await client.callTool({ name, arguments: args }, undefined, options);
  return /** @type {{ text: string }[]} */ (content)[0].text;
}

/** Calls the gated tool, and returns once a progress notice says that it waits. */
async function gated(/** @type {string} */ to, /** @type {AbortSignal=} */ signal) {
  /** @type {Promise<string> | undefined} */
  let answer;
  const notice = await new Promise((resolve) => {
    answer = call('records__email_tutor', { to }, { signal, onprogress: resolve }).catch(() => 'no answer');
  });
  return { answer, notice: notice.message, card: (await pending())[0].id };
}

const tools = (await client.listTools()).tools.map(({ name }) => name);
const free = await call('records__get_grades', {});
const manual = await call('search_manual', { query: 'forgotten password' });
const asked = await call('ask_assistant', { message: 'Hello.' });

const first = await gated('sam');
const decide = (/** @type {string} */ bearer) => api(`approvals/${first.card}/decision`, bearer, { decision: 'approve' });
const bySecret = (await decide(secret)).status;
await decide(token);
const approved = await first.answer;
const seen = { tools, free, manual, asked, notice: first.notice, bySecret, approved, faults: [...faults] };

const abort = new AbortController();
const second = await gated('nobody', abort.signal);
abort.abort();
while ((await pending()).length > 0) await new Promise((resolve) => setTimeout(resolve, 10));

console.log(JSON.stringify({ ...seen, cancelled: second.card }));
await client.close();
