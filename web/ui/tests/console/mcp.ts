import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const KEY = 'key-7f3a9c1e5b';
const ACCESS_TOKEN = 'access-52d8e0b6a4';

export const tool = (name: string, description: string, properties = {}) => ({
  name,
  description,
  inputSchema: { type: 'object', properties },
});

/**
 * An MCP server whose tools a test chooses. /open takes anyone, /keyed wants KEY,
 * /oauth wants a token from the authorization server beside it, /moved redirects, and the rest is a web page.
 */
export class McpServer {
  tools = [
    tool('get_grades', 'The learner’s grades this term.'),
    tool('book_session', 'Books a session with a tutor.', { day: { type: 'string' } }),
    tool('drop_course', 'Takes the learner off a course.', { course: { type: 'string' } }),
  ];
  private readonly server = createServer((request, response) => void this.serve(request, response));

  get url() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  start = () => once(this.server.listen(0, '127.0.0.1'), 'listening');
  stop = () => this.server.close().closeAllConnections();

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { url } = this;
    const { pathname, searchParams } = new URL(request.url!, url);
    const body = await text(request);
    const json = (value: object, status = 200) =>
      response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(value));
    const mcp = (token?: string, challenge = 'Bearer') => {
      if (token && request.headers.authorization !== `Bearer ${token}`)
        return response.writeHead(401, { 'WWW-Authenticate': challenge }).end();
      if (request.method !== 'POST') return response.writeHead(405).end();
      const { id, method } = JSON.parse(body);
      return id === undefined ? response.writeHead(202).end() : json({ jsonrpc: '2.0', id, ...this.answer(method) });
    };
    switch (pathname) {
      case '/open':
        return mcp();
      case '/keyed':
        return mcp(KEY);
      case '/oauth':
        return mcp(ACCESS_TOKEN, `Bearer resource_metadata="${url}/resource"`);
      case '/moved':
        return response.writeHead(307, { Location: `${url}/open` }).end();
      case '/resource':
        return json({ resource: `${url}/oauth`, authorization_servers: [url] });
      case '/.well-known/oauth-authorization-server':
        return json({
          issuer: url,
          authorization_endpoint: `${url}/authorize`,
          token_endpoint: `${url}/token`,
          registration_endpoint: `${url}/register`,
          response_types_supported: ['code'],
          code_challenge_methods_supported: ['S256'],
        });
      case '/register':
        return json({ ...JSON.parse(body), client_id: 'registered' }, 201);
      case '/authorize':
        return response
          .writeHead(302, {
            Location: `${searchParams.get('redirect_uri')}?code=granted&state=${searchParams.get('state')}`,
          })
          .end();
      case '/token':
        return json({ access_token: ACCESS_TOKEN, token_type: 'Bearer', expires_in: 3600 });
      default:
        return response.writeHead(200, { 'Content-Type': 'text/html' }).end('<h1>Welcome</h1>');
    }
  }

  private answer(method: string) {
    if (method === 'initialize')
      return {
        result: {
          protocolVersion: '2025-06-18',
          capabilities: { tools: {} },
          serverInfo: { name: 'records', version: '1' },
        },
      };
    if (method === 'tools/list') return { result: { tools: this.tools } };
    return method === 'ping' ? { result: {} } : { error: { code: -32601, message: 'no such method' } };
  }
}
