import { expect, test } from './support/fixtures';
import { removeWebCodecs, setDeviceRate } from './support/probes';
import { type Recording, speech, tone, tones } from './support/sound';
import { REQUEST } from './support/tab';

const near = (value: number, target: number) => Math.abs(value / target - 1) < 0.01;

function expectTheTone(recording: Recording) {
  const found = tones(recording);
  const right = found.some(({ hertz, seconds, dropouts }) => near(hertz, 440) && near(seconds, 5) && dropouts <= 5);
  expect(right, `5 s of 440 Hz among ${JSON.stringify(found)}`).toBe(true);
}

for (const [codec, rate] of Object.entries({ pcm: 48_000, opus: 44_100 })) {
  test(`F12: a tone keeps its pitch and length both ways, as ${codec} from a ${rate} Hz device`, async ({
    visit,
    world,
  }) => {
    const sent: string[] = [];
    const tab = await visit({
      microphone: tone(440, 5, rate),
      async prepare({ page }) {
        await page.addInitScript(setDeviceRate, rate);
        if (codec === 'pcm') await page.addInitScript(removeWebCodecs);
        page.on('websocket', (socket) =>
          socket.on('framesent', ({ payload }) => typeof payload === 'string' && sent.push(payload)),
        );
      },
    });
    await tab.call('openai', 'WebSocket');
    expect(sent.map((json) => JSON.parse(json))).toContainEqual(
      expect.objectContaining({ type: 'audio.start', codec }),
    );

    await tab.press('Unmute');

    // The tone is repeated each way: a busy machine may spoil one, but a wrong rate spoils them all.
    await expect(async () => expectTheTone(await world.tape())).toPass({ intervals: [1000], timeout: 45_000 });
    await tab.press('Mute');
    await expect(async () => {
      await tab.page.evaluate(() => window.speaker.record());
      const before = await tab.loudSeconds();
      await tab.type('sing');
      await tab.hears(4, before);
      await tab.quiet();
      expectTheTone(await tab.page.evaluate(() => window.speaker.recording()));
    }).toPass({ timeout: 45_000 });
  });
}

test('F14: capture asks for echo cancellation; stop cuts speech, and hanging up ends capture', async ({ visit }) => {
  const tab = await visit();
  await tab.call('openai', 'WebSocket');
  await expect(tab.callState).toHaveText('Muted');
  await tab.press('Unmute');
  await expect(tab.callState).toHaveText('Listening');
  await tab.type('sing');
  await expect(tab.callState).toHaveText('Speaking');
  await tab.hears(0.2, 0);
  await tab.press('Stop');
  await expect(tab.replies).toContainText('Interrupted');
  expect(await tab.quiet()).toBeLessThan(4.5);

  await tab.press('Hang up');
  const microphones = await tab.page.evaluate(() =>
    window.microphones.map(({ constraints, track }) => ({ ...constraints, state: track.readyState })),
  );
  expect(microphones).toEqual([{ audio: expect.objectContaining({ echoCancellation: true }), state: 'ended' }]);
});

test('F14: with push-to-talk, the microphone is open only while the key is held', async ({ visit }) => {
  const tab = await visit({ microphone: speech(REQUEST) });
  const open = () => tab.page.evaluate(() => window.microphones[0]!.track.enabled);
  await tab.call();
  await tab.press('Push to talk');
  await expect(tab.callState).toHaveText('Hold Space or the button');
  expect(await open()).toBe(false);

  await tab.page.keyboard.down('Space');
  await expect(tab.card.first()).toContainText('Monday', { timeout: 60_000 });
  await tab.page.keyboard.up('Space');
  await expect.poll(open).toBe(false);
});
