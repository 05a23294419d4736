// Runs one of two clients in headless Chromium, on a page of the given loopback
// origin, and prints what it saw as JSON.
//   anam.mjs sdk ORIGIN TOKEN   Anam's own SDK, against the emulator
//   anam.mjs relay ORIGIN       a plain peer, against Sayso's relay
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

async function sdk(token) {
  const client = anam.createClient(token, { api: { baseUrl: location.origin }, metrics: { disableClientMetrics: true } });
  const said = [];
  client.addListener("MESSAGE_HISTORY_UPDATED", (history) => said.splice(0, Infinity, ...history));
  const ready = Promise.all(["SESSION_READY", "DATA_CHANNEL_OPEN"].map((event) => new Promise((done) => client.addListener(event, done))));
  const context = new AudioContext();
  const microphone = context.createMediaStreamDestination();
  const tone = new OscillatorNode(context);
  const volume = new GainNode(context, { gain: 0 });
  tone.connect(volume).connect(microphone);
  tone.start();
  const [picture] = await client.stream(microphone.stream);
  const video = show(picture);
  await ready;

  volume.gain.setValueAtTime(0.3, context.currentTime);
  volume.gain.setValueAtTime(0, context.currentTime + 1);
  await until(() => said.length === 1);
  const stream = client.createTalkMessageStream();
  await stream.streamMessageChunk("Your essay", false);
  await stream.streamMessageChunk(" is due.", false);
  await stream.endMessage();
  await until(() => said.length === 2);
  await client.talk("word ".repeat(200));
  client.interruptPersona();
  await until(() => said.length === 3 && video.videoWidth > 0);
  client.sendUserMessage("Thanks");
  await until(async () => (await fetch("/beaten")).ok);
  const width = video.videoWidth;
  await client.stopStreaming();
  return { width, said: said.map((m) => `${m.role}: ${m.interrupted ? "(cut)" : m.content}`) };
}

async function relay() {
  const peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
  peer.addTransceiver("audio");
  peer.addTransceiver("video", { direction: "recvonly" });
  const streams = new Set();
  peer.ontrack = ({ track, streams: [stream] }) => (streams.add(stream.id), show(new MediaStream([track])));
  await peer.setLocalDescription();
  const post = async (path, body) => (await fetch(path, { method: "POST", body })).text();
  await peer.setRemoteDescription({ type: "answer", sdp: await post("/offer", peer.localDescription.sdp) });
  const stat = async (type, kind) => {
    const all = await peer.getStats();
    const found = [...all.values()].find((s) => s.type === type && s.kind === kind) ?? {};
    return { ...found, codec: all.get(found.codecId)?.mimeType };
  };
  const played = [];
  for (const codec of ["video/H264", "video/VP8", "video/H264"]) {
    if (played.length > 0) await post("/reopen");
    await until(async () => (await stat("inbound-rtp", "video")).codec === codec);
    const [video, audio] = [await stat("inbound-rtp", "video"), await stat("inbound-rtp", "audio")];
    await until(async () => (await stat("inbound-rtp", "video")).framesDecoded > video.framesDecoded + 20);
    await until(async () => (await stat("inbound-rtp", "audio")).totalAudioEnergy > (audio.totalAudioEnergy ?? 0));
    played.push(`${codec} ${(await stat("inbound-rtp", "video")).frameWidth}`);
  }
  for (const kind of ["audio", "video"]) await until(async () => (await stat("remote-outbound-rtp", kind)).reportsSent > 0);
  return { played, streams: [...streams] };
}

function show(stream) {
  return document.body.appendChild(Object.assign(document.createElement("video"), { srcObject: stream, autoplay: true }));
}

async function until(done) {
  for (const deadline = Date.now() + 60_000; !(await done()); await new Promise((next) => setTimeout(next, 50))) {
    if (Date.now() > deadline) throw new Error(`timed out on ${done}`);
  }
}

const [client, origin, token] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--allow-loopback-in-peer-connection",
    "--disable-features=WebRtcHideLocalIpsWithMdns",
    "--autoplay-policy=no-user-gesture-required",
  ],
});
try {
  const page = await (await browser.newContext({ permissions: ["microphone"] })).newPage();
  page.on("console", (message) => console.error(message.text()));
  await page.goto(`${origin}/page`);
  await page.addScriptTag({ path: "node_modules/@anam-ai/js-sdk/dist/umd/anam.js" });
  await page.addScriptTag({ content: `${show}\n${until}` });
  console.log(JSON.stringify(await page.evaluate({ sdk, relay }[client], token)));
} finally {
  await browser.close();
}
