import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export const SECRET = 'the-test-site’s-secret-of-32-characters-or-more';

export function sign(claims: object, secret = SECRET) {
  const exp = Math.floor(Date.now() / 1000) + 300;
  const text = [
    { alg: 'HS256', typ: 'JWT' },
    { aud: 'courses', exp, ...claims },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${text}.${createHmac('sha256', secret).update(text).digest('base64url')}`;
}

const HOSTILE_CSS = `
  * { font: italic 40px/3 serif !important; color: red !important; box-sizing: content-box !important; }
  html, body { transform: translateZ(0); filter: contrast(0.9); overflow: hidden; }
  div, button, svg, p, [popover], sayso-bubble { display: none !important; opacity: 0.2 !important; }
  iframe { width: 1px !important; }
  body::after { content: ''; position: fixed; inset: 0; height: 100vh; z-index: 2147483647; }`;

/** Records every event and message that the page's scripts can see. */
const LISTENER = `
  window.heard = [];
  for (const name of ['ready', 'open', 'close', 'call-start', 'call-end', 'approval', 'error'])
    addEventListener('sayso-' + name, ({ type, detail }) => heard.push(detail ? type + ' ' + JSON.stringify(detail) : type));
  addEventListener('message', ({ data }) => heard.push('message ' + JSON.stringify(data)));`;

/**
 * A partner's site with the documented policy and no more. A page's query gives the element's attributes, or with
 * `nest` the address of a page to frame.
 */
export class Partner {
  sayso = '';
  /** What token-url answers. With none, nobody is signed in. */
  jwt: () => string | undefined = () => sign({ sub: 'ada' });
  tokensAsked = 0;

  private readonly server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, this.origin);
    const send = (type: string, body?: string) =>
      response.writeHead(body ? 200 : 401, { 'Content-Type': `${type}; charset=utf-8` }).end(body);
    if (pathname === '/site.css') return send('text/css', HOSTILE_CSS);
    if (pathname === '/site.js') return send('text/javascript', LISTENER);
    if (pathname === '/token') return (this.tokensAsked++, send('text/plain', this.jwt()));

    const nested = query.get('nest');
    if (query.has('forbid')) response.setHeader('Permissions-Policy', 'microphone=()');
    if (nested) {
      const frame = `<iframe src="${nested}" allow="${query.get('allow') ?? ''}"></iframe>`;
      return send(
        'text/html',
        `<!doctype html><style>iframe{position:fixed;inset:0;width:100%;height:100%;border:0}</style>${frame}`,
      );
    }
    const policy = `default-src 'self'; script-src 'self' ${this.sayso}; frame-src ${this.sayso}; connect-src 'self'`;
    response.setHeader('Content-Security-Policy', `${policy}; require-trusted-types-for 'script'`);
    response.setHeader('Permissions-Policy', `microphone=(self "${this.sayso}"), autoplay=(self "${this.sayso}")`);
    const attributes = { site: 'courses', assistant: 'xai', 'token-url': '/token', ...Object.fromEntries(query) };
    const written = Object.entries(attributes).map(([name, value]) => `${name}="${value}"`);
    send(
      'text/html',
      `<!doctype html><html lang="en"><title>Course</title><meta name="viewport" content="width=device-width">
      <link rel="stylesheet" href="/site.css"><script src="/site.js"></script>
      <script src="${this.sayso}/widget.js" async></script>
      <main><h1>Course</h1><input aria-label="Notes"></main><sayso-bubble ${written.join(' ')}></sayso-bubble>`,
    );
  });

  /** Sayso is at 127.0.0.1, so this is another site as well as another origin. */
  get origin() {
    return `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  page = (query: Record<string, string> = {}, path = '/') => `${this.origin}${path}?${new URLSearchParams(query)}`;

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }
}
