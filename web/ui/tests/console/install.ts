import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { root, saysoBinary } from '../support/world';

export const OWNER = {
  name: 'Ada',
  email: 'ada@school.example',
  password: 'correct horse battery',
  workspace: 'riverside',
};

/** A real server on an empty data folder, which may reach connectors on loopback. */
export class Install {
  url = '';
  setupLink = '';
  token = '';
  private readonly children: ChildProcess[] = [];

  constructor(private readonly folder: string) {}

  async start() {
    mkdirSync(this.folder, { recursive: true });
    const env = { PATH: process.env.PATH, SAYSO_WEBRTC_PORT: '0', SAYSO_NETWORK_ALLOW: '127.0.0.1' };
    const serve = ['serve', '--listen', '127.0.0.1:0', '--data', join(this.folder, 'data')];
    [this.setupLink, this.url] = await this.run(saysoBinary, serve, { env }, /(http:\S+)\/console#setup=\S+/);
  }

  /** Starts the MCP project's reference server as internal/testkit does: on loopback, with no environment to print. */
  async everything(): Promise<string> {
    const script = 'node_modules/@modelcontextprotocol/server-everything/dist/index.js';
    const options = { cwd: join(root, 'internal/testkit/node'), env: {} };
    const [, port] = await this.run(
      process.execPath,
      ['--import', './loopback.mjs', script, 'streamableHttp'],
      options,
      /^port (\d+)/,
    );
    return `http://127.0.0.1:${port}/mcp`;
  }

  async stop() {
    const running = this.children.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  }

  async setUp() {
    this.token = (await this.api('POST', 'auth/setup', { code: this.setupLink.split('=')[1], ...OWNER })).token;
  }

  /** Calls the API as the owner, to prepare a scene or to see what was saved. */
  async api(method: string, path: string, body?: object) {
    const headers = { Authorization: `Bearer ${this.token}`, 'Content-Type': 'application/json' };
    const response = await fetch(`${this.url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  async addConnector({ name, url, headers, ...rules }: Record<string, unknown>) {
    await this.api('POST', 'admin/connector-tests', { name, url, headers });
    return this.api('POST', 'admin/connectors', { name, url, headers, ...rules });
  }

  private async run(program: string, args: string[], options: SpawnOptions, ready: RegExp) {
    const log = join(this.folder, 'log.txt');
    const child = spawn(program, args, { ...options, stdio: ['pipe', 'pipe', openSync(log, 'a')] });
    this.children.push(child);
    for await (const line of createInterface(child.stdout!)) {
      const match = line.match(ready);
      if (!match) continue;
      setImmediate(() => child.stdout!.resume());
      return match;
    }
    throw new Error(`${program} did not start; see ${log}`);
  }
}
