import { createSocket, type RemoteInfo } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

const LOOPBACK = '127.0.0.1';
const portOf = (listener: { address(): unknown }) => (listener.address() as AddressInfo).port;

/** What lies between one browser and the server: a proxy for HTTP, and a firewall in front of the media port. */
export class Network {
  /** While false, every UDP packet is dropped. ICE-TCP never gets through. */
  udp = true;
  droppedPackets = 0;
  /** WebSockets whose request line matches are refused. */
  refuse?: RegExp;

  private readonly connections = new Map<Socket, string>();
  private readonly proxy = createServer({ noDelay: true }, (socket) => this.relay(socket));
  private readonly outside = createSocket('udp4');
  private readonly inside = createSocket('udp4');
  private readonly deadEnd = createServer((socket) => socket.destroy());
  private mediaPort = 0;
  private browser?: RemoteInfo;

  constructor(private readonly serverPort: number) {
    this.outside.on('message', (packet, from) => {
      if (!this.udp) return void this.droppedPackets++;
      this.browser ??= from; // of a browser's several addresses, only the first is let through
      if (from.port === this.browser.port) this.inside.send(packet, this.mediaPort, LOOPBACK);
    });
    this.inside.on('message', (packet) => {
      if (this.udp && this.browser) this.outside.send(packet, this.browser.port, this.browser.address);
    });
  }

  get url() {
    return `http://${LOOPBACK}:${portOf(this.proxy)}/`;
  }

  async start() {
    await Promise.all([
      ...[this.proxy, this.deadEnd].map((server) => once(server.listen(0, LOOPBACK), 'listening')),
      ...[this.outside, this.inside].map((socket) => once(socket.bind(0, LOOPBACK), 'listening')),
    ]);
  }

  stop() {
    for (const socket of this.connections.keys()) socket.destroy();
    for (const listener of [this.proxy, this.deadEnd, this.outside, this.inside]) listener.close();
  }

  /** Points an SDP answer's candidates at the firewall, as a NAT would. */
  route(sdp: string): string {
    this.browser = undefined;
    return sdp.replaceAll(
      / (udp|tcp) (\d+) \S+ (\d+) typ /gi,
      (_, protocol: string, priority: string, port: string) => {
        this.mediaPort = Number(port);
        const via = protocol.toLowerCase() === 'udp' ? this.outside : this.deadEnd;
        return ` ${protocol} ${priority} ${LOOPBACK} ${portOf(via)} typ `;
      },
    );
  }

  /** Cuts the WebSockets that match, without a goodbye, and refuses more like them. */
  block(path: RegExp) {
    this.refuse = path;
    for (const [socket, request] of this.connections) if (this.refuses(request)) socket.destroy();
  }

  private refuses(request: string) {
    return /^upgrade: websocket/im.test(request) && this.refuse?.test(request.split('\r\n')[0]!);
  }

  // Browsers open a new connection for each WebSocket, so its first bytes tell what it is.
  private relay(browser: Socket) {
    this.connections.set(browser, '');
    browser.on('error', () => {}).on('close', () => this.connections.delete(browser));
    browser.once('data', (first) => {
      if (this.refuses(first.toString()))
        return void browser.end('HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n');
      this.connections.set(browser, first.toString());
      const server = connect({ port: this.serverPort, host: LOOPBACK, noDelay: true });
      server.on('error', () => browser.destroy()).write(first);
      browser.on('close', () => server.end());
      browser.pipe(server).pipe(browser);
    });
  }
}
