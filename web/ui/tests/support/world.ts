import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import type { Recording } from './sound';

export const root = resolve(import.meta.dirname, '../../../..');
export const saysoBinary = resolve(process.env.SAYSO_BIN ?? join(root, 'bin/sayso'));
export const stageBinary = join(root, 'bin/stage');

/** No provider key or SAYSO_ setting of the developer's reaches a test's server. */
const env = { PATH: process.env.PATH, SAYSO_WEBRTC_PORT: '0' };

/** What a scripted model does when the newest message holds `when`. */
export interface Rule {
  when: string;
  say?: string;
  calls?: { name: string; arguments: object }[];
}

/** A real server, with everything it talks to played by internal/testkit/stage. */
export class World {
  port = 0;
  /** The test LTI platform, and the body that registers it. */
  lti = { origin: '', registration: {} };
  private control = '';
  private readonly children: ChildProcess[] = [];
  private readonly files: string[];

  constructor(private readonly folder: string) {
    this.files = ['--data', join(folder, 'data'), '--config', join(folder, 'sayso.yaml')];
  }

  async start(sites: object[] = [], settings: object = {}) {
    mkdirSync(this.folder, { recursive: true });
    const { config, control, lti } = JSON.parse((await this.run(stageBinary, [], /^\{.*/))[0]);
    this.control = `http://${control}`;
    this.lti = lti;
    config.workspaces[0].sites = sites;
    writeFileSync(join(this.folder, 'sayso.yaml'), JSON.stringify({ ...config, ...settings }));
    const serve = ['serve', '--listen', '127.0.0.1:0', ...this.files];
    this.port = Number((await this.run(saysoBinary, serve, /http:\/\/127\.0\.0\.1:(\d+)/))[1]);
  }

  /** In place of `start`: three nodes behind nginx, with one learner. */
  async startNodes() {
    mkdirSync(this.folder, { recursive: true });
    const { control, proxy, token } = JSON.parse((await this.run(stageBinary, [saysoBinary], /^\{.*/))[0]);
    this.control = `http://${control}`;
    this.port = Number(new URL(proxy).port);
    this.token = async () => token;
  }

  /** Has the stage stop what it started, and remove the files. */
  async stopNodes() {
    const [stage] = this.children;
    stage?.stdin!.end();
    if (stage?.exitCode === null) await once(stage, 'exit');
  }

  /** Asks about, or stops, the node that raised a card. The answer is a node's name. */
  node = (action: 'raised-on' | 'decided-through' | 'drain-node' | 'kill-node', card: string) =>
    this.ask<string>(`${action}/${card}`);

  /** Starts a second server as `make run` does, and returns the link that it prints. */
  async demo(link = /http:\S+#token=\S+/): Promise<string> {
    const serve = ['serve', '--demo', '--listen', '127.0.0.1:0', '--data', join(this.folder, 'demo')];
    return (await this.run(saysoBinary, serve, link))[0];
  }

  async stop() {
    const running = this.children.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  }

  async token(user: string, role = 'learner'): Promise<string> {
    const args = ['token', '--workspace', 'school', '--user', user, '--role', role, ...this.files];
    return (await promisify(execFile)(saysoBinary, args, { env })).stdout.trim();
  }

  /** What has reached the MCP server: each call's tool, a space and its arguments. */
  calls = () => this.ask<string[]>('calls');
  /** How many connections the voice providers have open. */
  connections = () => this.ask<number>('connections');
  violations = () => this.ask<string[]>('violations');
  /** All that the provider of the assistant "openai" has heard. */
  tape = () => this.ask<Recording>('tape');
  /** Gives the model of "lead", or of one of its agents, its rules. */
  script = (assistant: string, ...rules: Rule[]) =>
    fetch(`${this.control}/script/${assistant}`, { method: 'POST', body: JSON.stringify(rules) });
  kill = (provider: string) => fetch(`${this.control}/kill/${provider}`, { method: 'POST' });

  private async ask<T>(path: string): Promise<T> {
    return (await fetch(`${this.control}/${path}`)).json();
  }

  /** Starts a program and waits for the line that says it is ready. */
  private async run(program: string, args: string[], ready: RegExp): Promise<RegExpMatchArray> {
    const log = join(this.folder, 'log.txt');
    const child = spawn(program, args, { env, stdio: ['pipe', 'pipe', openSync(log, 'a')] });
    this.children.push(child);
    for await (const line of createInterface(child.stdout!)) {
      const match = line.match(ready);
      if (match) return match;
    }
    throw new Error(`${program} did not start; see ${log}`);
  }
}
