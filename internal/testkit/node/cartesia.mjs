// Listens and speaks through Cartesia's SDK, and prints what the SDK understood.
// Usage: node cartesia.mjs BASE_URL API_KEY WAV_IN_BASE64
import { createRequire } from "node:module";

// The ES module build cannot load `ws`.
const { Cartesia, toFile } = createRequire(import.meta.url)("@cartesia/cartesia-js");
const [baseURL, apiKey, wav] = process.argv.slice(2);
const client = new Cartesia({ apiKey, baseURL, maxRetries: 0 });
const seen = { turns: [], words: [], audioBytes: 0 };

const ink = client.stt.autoFinalize.websocket({ model: "ink-2", encoding: "pcm_s16le", sample_rate: 16000 });
ink.sendRaw(Buffer.from(Int16Array.from({ length: 24000 }, (_, i) => (i < 8000 ? 8000 * Math.sin(i / 6) : 0)).buffer));
ink.send({ type: "close" });
for await (const event of ink.stream()) {
  if (event.type === "error") throw event.error;
  if (event.type === "message") seen.turns.push([event.message.type, event.message.transcript ?? ""].join(" ").trim());
}

const sonic = await client.tts.websocket();
const context = sonic.context({
  model_id: "sonic-3.6",
  voice: "a-voice",
  output_format: { container: "raw", encoding: "pcm_s16le", sample_rate: 24000 },
  add_timestamps: true,
});
// Sent together, so that a slow machine cannot let the context expire between them.
await Promise.all([context.push({ transcript: "Good morning, " }), context.push({ transcript: "Ada." }), context.no_more_inputs()]);
for await (const event of context.receive()) {
  if (event.type === "chunk") seen.audioBytes += event.audio.length;
  if (event.type === "timestamps") seen.words.push(...event.word_timestamps.words);
}
sonic.close();

const file = await toFile(Buffer.from(wav, "base64"), "speech.wav");
seen.batch = (await client.stt.transcribe({ file, model: "ink-whisper", language: "es" })).text;
console.log(JSON.stringify(seen));
