// Sets up an agent and holds a spoken turn and a tool round through ElevenLabs'
// own clients, and prints what they understood. Usage: node elevenlabs.mjs BASE_URL API_KEY
import { ElevenLabsClient } from "@elevenlabs/elevenlabs-js";
import conversations from "@elevenlabs/elevenlabs-js/api/resources/conversationalAi/conversation/index.js";
import WebSocket from "ws";

const [baseUrl, apiKey] = process.argv.slice(2);
const client = new ElevenLabsClient({ apiKey, baseUrl, maxRetries: 0 });
const { agents, tools } = client.conversationalAi;

const tool = await tools.create({
  toolConfig: {
    type: "client", name: "book", description: "Books a slot.", expectsResponse: true, responseTimeoutSecs: -1,
    parameters: { type: "object", properties: { day: { type: "integer", description: "The day." } } },
  },
});
const { agentId } = await agents.create({
  name: "Cross-check",
  conversationConfig: {
    agent: { prompt: { toolIds: [tool.id] } },
    conversation: { clientEvents: ["audio", "user_transcript", "agent_response", "client_tool_call", "agent_response_complete"] },
  },
  platformSettings: { auth: { enableAuth: true } },
});

// The client checks each answer against its own types, so this also reads what the Go adapter stored.
const seen = { agents: [], tools: [], heard: [], said: [], days: [], soundBytes: 0, renderedBytes: 0 };
for (const { agentId } of (await agents.list()).agents) {
  const { conversationConfig, platformSettings } = await agents.get(agentId);
  seen.agents.push(`${conversationConfig.conversation.maxDurationSeconds} ${platformSettings.auth.enableAuth} ` +
    `${platformSettings.overrides?.conversationConfigOverride.agent.firstMessage} ${platformSettings.privacy?.recordVoice}`);
}
for (const { toolConfig } of (await tools.list()).tools) {
  seen.tools.push(`${toolConfig.name} ${toolConfig.responseTimeoutSecs} ${toolConfig.interruptionMode}`);
}

const book = ({ day }) => (seen.days.push(day), "done");
const speech = Buffer.alloc(2 * 32000); // a second of tone and a second of silence
for (let i = 0; i < 16000; i++) speech.writeInt16LE(Math.round(8000 * Math.sin(i / 6)), 2 * i);

await new Promise((resolve, reject) => {
  const clientTools = new conversations.ClientTools();
  clientTools.register("book", book);
  const conversation = new conversations.Conversation({
    client, agentId, clientTools,
    requiresAuth: true, // without it this client ignores baseUrl
    audioInterface: { start: (send) => send(speech), stop() {}, interrupt() {}, output: (sound) => (seen.soundBytes += sound.length) },
    callbackUserTranscript: (text) => seen.heard.push(text),
    callbackAgentResponse: (text) => seen.said.push(text),
    callbackMessageReceived: ({ type }) => type === "ping" && seen.said.length > 0 && conversation.endSession(),
  });
  conversation.on("session_ended", resolve).on("error", reject).startSession().catch(reject);
});

// The browser client asks for a subprotocol, and needs the metadata first.
globalThis.WebSocket = WebSocket;
const { Conversation } = await import("@elevenlabs/client");
const { signedUrl } = await client.conversationalAi.conversations.getSignedUrl({ agentId });
await agents.update(agentId, { platformSettings: { overrides: { conversationConfigOverride: { conversation: { textOnly: true } } } } });
let onAnswer;
const answer = new Promise((resolve) => (onAnswer = resolve));
const typed = await Conversation.startSession({
  signedUrl, connectionType: "websocket", textOnly: true, clientTools: { book },
  onMessage: ({ message }) => onAnswer(message),
});
typed.sendUserMessage("and again");
seen.said.push(await answer);
await typed.endSession();

for await (const chunk of await client.textToSpeech.stream("voice", { text: "Hello.", outputFormat: "pcm_16000" })) {
  seen.renderedBytes += chunk.length;
}
console.log(JSON.stringify(seen));
