// The parts that need no browser.
import { expect, test } from '@playwright/test';
import { JitterBuffer } from '../src/call/jitter-buffer';
import { Resampler } from '../src/call/resampler';
import { Transcript } from '../src/state/transcript';
import { Work } from '../src/state/work';
import { reveal } from '../src/text/hidden';
import { fields } from '../src/text/json';

test('fields keep digits, repeated names and the difference between text and other values', () => {
  expect(fields('{"a":1e400, "a":"1,}\\"", "":" ", "b":{"c":[],"d":[null]}}')).toEqual([
    { name: 'a', value: '1e400', isText: false },
    { name: 'a', value: '1,}"', isText: true },
    { name: '', value: '" "', isText: false },
    { name: 'b', value: '{\n  "c": [],\n  "d": [\n    null\n  ]\n}', isText: false },
  ]);
  expect(fields('{}')).toEqual([]);
});

test('characters that hide are spelled out, and ordinary writing is not', () => {
  for (const hidden of ['\u2066', '\u00A0', '\u3164', '\uFE0F', '\r', '\uD800', '\u2800', '\u0301'.repeat(9)]) {
    expect(reveal(`a${hidden}b`).map((run) => run.hidden)).toEqual([false, true, false]);
  }
  expect(reveal('Tiếng Việt\nمرحبا हिन्दी 🙂')).toHaveLength(1);
});

test('a transcript orders entries, marks a gap, and lets the final message repair it', () => {
  const transcript = new Transcript();
  const message = (id: string, text: string, final = false) => ({ id, role: 'user' as const, text, final });
  const texts = () => transcript.entries.map((entry) => entry.message?.text);
  transcript.apply({ type: 'transcript.delta', message: message('2', 'One'), index: 0 });
  transcript.apply({ type: 'transcript.delta', message: message('2', 'three'), index: 2 });
  transcript.apply({ type: 'transcript', message: message('1', 'um') });
  expect(texts()).toEqual(['um', 'One … three']);

  transcript.apply({ type: 'transcript', message: message('2', 'One two three', true) });
  transcript.apply({ type: 'transcript.delta', message: message('2', 'late'), index: 3 });
  transcript.apply({ type: 'transcript', message: message('1', '', true) });
  expect(texts()).toEqual(['One two three']);
});

function resample(from: number, to: number, hertz: number, piece: number): number[] {
  const input = Float32Array.from({ length: from }, (_, i) => Math.sin((2 * Math.PI * hertz * i) / from));
  const output: number[] = [];
  const resampler = new Resampler(from, to, (sample) => output.push(sample));
  for (let i = 0; i < input.length; i += piece) resampler.write(input.subarray(i, i + piece));
  return output;
}

test('F11: resampling gives a clean tone wherever the input is cut, and no aliases', () => {
  for (const [from, to] of [
    [44_100, 24_000],
    [96_000, 24_000],
    [24_000, 44_100],
    [48_000, 16_000],
  ] as const) {
    const output = resample(from, to, 440, 128);
    expect(output).toHaveLength(to);
    expect(output.join()).toBe(resample(from, to, 440, 997).join());
    // In a pure tone, each sample follows from its two neighbours.
    const factor = 2 * Math.cos((2 * Math.PI * 440) / to);
    const errors = output
      .slice(200, -1)
      .map((sample, i) => Math.abs(output[i + 199]! + output[i + 201]! - factor * sample));
    expect(Math.max(...errors)).toBeLessThan(0.002);
    expect(Math.max(...output.slice(200))).toBeCloseTo(1, 1);
  }
  expect(Math.max(...resample(48_000, 24_000, 15_000, 128).slice(200))).toBeLessThan(0.01);
});

test('the jitter buffer holds sound briefly, keeps the newest second, and can be flushed', () => {
  const buffer = new JitterBuffer(100);
  const play = (count: number) => {
    const output = new Float32Array(count);
    buffer.fill(output);
    return [...output];
  };
  play(1);
  for (let sample = 1; sample <= 102; sample++) buffer.push(sample);
  expect(play(9)).toEqual([0, 0, 0, 0, 0, 0, 0, 3, 4]);
  buffer.clear();
  expect(play(2)).toEqual([0, 0]);
});

test('a call is left out for the plan that it began, and not for its name', () => {
  const work = new Work();
  const step = { id: '1', connector: 'agents', tool: 'propose_plan', status: 'succeeded' as const };
  work.setPlan({ id: '3', step_id: '2', title: 'The week', status: 'proposed', steps: [] });
  expect([step, { ...step, id: '2', connector: 'agents_' }].map((one) => work.tells(one))).toEqual([false, true]);
});
