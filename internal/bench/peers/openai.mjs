// The OpenAI Agents SDK behind a WebSocket server. It speaks just enough of Sayso's protocol to be
// called, and passes speech on as it comes, with no pacing, sign-in or store.
import { createServer } from 'node:http';
import { RealtimeAgent, RealtimeSession } from '@openai/agents-realtime';
import { WebSocketServer } from 'ws';

const [listen, url, apiKey] = process.argv.slice(2);
const agent = new RealtimeAgent({ name: 'bench', instructions: 'Be brief.' });
const server = createServer((_, response) => response.end('{"id":"any"}'));

new WebSocketServer({ server }).on('connection', (caller) => {
  const session = new RealtimeSession(agent, { transport: 'websocket', tracingDisabled: true });
  const tell = (event) => caller.send(JSON.stringify(event));
  const heartbeat = setInterval(tell, 5000, { type: 'heartbeat' });
  session.on('audio', ({ data }) => caller.send(data));
  session.on('error', ({ error }) => console.error(error));
  caller.on('close', () => {
    clearInterval(heartbeat);
    session.close();
  });
  caller.on('message', async (data, binary) => {
    if (binary) return session.sendAudio(data.buffer.slice(data.byteOffset, data.byteOffset + data.length));
    const { type, text } = JSON.parse(data);
    if (type === 'audio.start') {
      await session.connect({ apiKey, url });
      tell({ type: 'call.started', call: { transport: 'websocket' } });
    } else if (type === 'text') {
      session.sendMessage(text);
    } else if (type === 'hangup') {
      tell({ type: 'call.ended', reason: 'hangup' });
    }
  });
});

const { hostname, port } = new URL(`http://${listen}`);
server.listen(port, hostname);
