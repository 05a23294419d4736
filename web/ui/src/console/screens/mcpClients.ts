/** How to point one kind of client at Sayso. */
interface Client {
  /** What the snippet is. */
  label: string;
  hint: string;
  snippet(url: string, secret: string): string;
}

const configuration = (sayso: object) => JSON.stringify({ mcpServers: { sayso } }, null, 2);

export const clients = {
  'Claude Desktop': {
    label: 'claude_desktop_config.json',
    hint: 'Open it from Settings, Developer, Edit Config, add this, and restart Claude. It needs Node.js.',
    // That file takes only local programs, so mcp-remote relays. On Windows a space would split an argument.
    snippet: (url, secret) =>
      configuration({
        command: 'npx',
        args: ['-y', 'mcp-remote', url, '--header', 'Authorization:${SAYSO_AUTH}'].concat(
          url.startsWith('http:') ? '--allow-http' : [],
        ),
        env: { SAYSO_AUTH: `Bearer ${secret}` },
      }),
  },
  Cursor: {
    label: '~/.cursor/mcp.json',
    hint: 'Use this file in your home folder. A project’s own could end up in version control.',
    snippet: (url, secret) => configuration({ url, headers: { Authorization: `Bearer ${secret}` } }),
  },
  'Claude Code': {
    label: 'Command',
    hint: 'Run it in a terminal. Sayso is then in all your projects.',
    snippet: (url, secret) =>
      `claude mcp add --transport http --scope user sayso ${url} --header "Authorization: Bearer ${secret}"`,
  },
  'Another client': {
    label: 'Address and header',
    hint: 'The transport is Streamable HTTP.',
    snippet: (url, secret) => `${url}\nAuthorization: Bearer ${secret}`,
  },
} satisfies Record<string, Client>;

export type ClientName = keyof typeof clients;
