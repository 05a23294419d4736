import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { test as base, expect } from './support/fixtures';
import { World } from './support/world';

const SECRET = 'shared-with-the-relay';

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  async world({}, provide, info) {
    const [port, cwd] = [await freePort(), info.outputPath()];
    mkdirSync(cwd, { recursive: true });
    const flags = `-n --no-cli --no-tls --no-dtls --no-udp --allow-loopback-peers --log-file=stdout --pidfile=pid --userdb=db
      --listening-ip=127.0.0.1 --listening-port=${port} --realm=sayso --use-auth-secret --static-auth-secret=${SECRET}`;
    const relay = spawn('turnserver', flags.split(/\s+/), { cwd, stdio: 'ignore' });
    const world = new World(cwd);
    try {
      await expect(async () => {
        const probe = connect(port, '127.0.0.1');
        await once(probe, 'connect');
        probe.destroy();
      }).toPass();
      await world.start([], { webrtc: { turn: { urls: [`turn:127.0.0.1:${port}?transport=tcp`], secret: SECRET } } });
      await provide(world);
    } finally {
      relay.kill('SIGKILL');
      await world.stop();
    }
  },
});

function onlyThroughRelays() {
  window.RTCPeerConnection = new Proxy(RTCPeerConnection, {
    construct: (Connection, [options]) => new Connection({ ...options, iceTransportPolicy: 'relay' }),
  });
}

test('a browser that can reach only the TURN relay calls over WebRTC, and never sees its secret', async ({ visit }) => {
  const tab = await visit({ prepare: ({ page }) => page.addInitScript(onlyThroughRelays) });
  const created = tab.page.waitForResponse('**/v1/calls');
  await tab.call('openai');
  expect(await (await created).text()).not.toContain(SECRET);
  await tab.type('sing');
  await tab.hears(0.5, 0);
});
