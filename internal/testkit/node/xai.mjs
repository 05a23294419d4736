// Holds a spoken turn and a tool round through the AI SDK's xAI client, and
// prints what that client understood. Usage: node xai.mjs BASE_URL API_KEY
import { createXai } from "@ai-sdk/xai";
import WebSocket from "ws";

const [baseURL, apiKey] = process.argv.slice(2);
const model = createXai({ apiKey, baseURL }).experimental_realtime("grok-voice-latest");
const { url, headers } = await model.getServerWebSocketConfig();
const socket = new WebSocket(url, { headers });
const send = (event) => socket.send(JSON.stringify(model.serializeClientEvent(event)));

const format = { type: "audio/pcm", rate: 24000 };
const halfSecondOfToneThenSilence = Int16Array.from({ length: 36000 }, (_, i) => (i < 12000 ? 8000 * Math.sin(i / 9) : 0));
const seen = { heard: "", said: "", call: "", audioBytes: 0, outputTokens: 0 };
let openCall;

socket.on("message", (data) => {
  const event = model.parseServerEvent(JSON.parse(data));
  switch (event.type) {
    case "session-created":
      return send({
        type: "session-update",
        config: {
          voice: "eve",
          inputAudioFormat: format,
          outputAudioFormat: format,
          turnDetection: { type: "server-vad" },
          tools: [{ type: "function", name: "book", parameters: { type: "object" } }],
          providerOptions: { audio: { input: { format, transcription: { model: "grok-transcribe" } }, output: { format } } },
        },
      });
    case "session-updated":
      return send({ type: "input-audio-append", audio: Buffer.from(halfSecondOfToneThenSilence.buffer).toString("base64") });
    case "input-transcription-completed":
      seen.heard = event.transcript;
      return;
    case "audio-delta":
      seen.audioBytes += Buffer.from(event.delta, "base64").length;
      return;
    case "audio-transcript-delta":
      seen.said += event.delta;
      return;
    case "function-call-arguments-done":
      seen.call = `${event.name} ${event.arguments}`;
      openCall = event.callId;
      return;
    case "response-done":
      seen.outputTokens += event.usage.outputTokens;
      if (!openCall) {
        console.log(JSON.stringify(seen));
        return socket.close();
      }
      send({ type: "conversation-item-create", item: { type: "function-call-output", callId: openCall, output: "booked" } });
      openCall = undefined;
      return send({ type: "response-create" });
    case "error":
      throw new Error(event.message);
  }
});
