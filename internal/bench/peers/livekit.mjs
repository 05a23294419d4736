// A LiveKit Agents worker that leaves turn detection to the provider, records nothing, and starts to talk at once.
import { cli, defineAgent, ServerOptions, voice } from '@livekit/agents';
import { realtime } from '@livekit/agents-plugin-openai';

export default defineAgent({
  async entry(job) {
    const llm = new realtime.RealtimeModel({ model: process.env.MODEL });
    const session = new voice.AgentSession({ llm, vad: null, turnDetection: 'realtime_llm' });
    await session.start({ agent: new voice.Agent({ instructions: 'Be brief.' }), room: job.room, record: false });
    await job.waitForParticipant();
    session.generateReply({ userInput: 'Go on.' });
  },
});

const { hostname: host, port } = new URL(`http://${process.env.LISTEN}`);
cli.runApp(
  new ServerOptions({
    agent: import.meta.filename,
    host,
    port: Number(port),
    loadFunc: async () => 0, // by default it refuses calls above 70% CPU
    initializeProcessTimeout: 60_000,
    drainTimeout: 1,
  }),
);
