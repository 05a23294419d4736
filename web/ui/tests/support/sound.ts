import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

/** 16-bit mono sound in base64. */
export interface Recording {
  rate: number;
  pcm: string;
}

const WAV_HEADER = 44;

function writeWav(path: string, rate: number, ...parts: (Buffer | number)[]) {
  const data = Buffer.concat(parts.map((part) => (typeof part === 'number' ? Buffer.alloc(2 * part * rate) : part)));
  const header = Buffer.from('RIFF....WAVEfmt ....................data....');
  header.writeUInt32LE(WAV_HEADER - 8 + data.length, 4);
  // The format chunk's size; PCM and mono; samples and bytes a second; bytes and bits a sample.
  [16, 0x1_0001, rate, 2 * rate, 0x10_0002].forEach((value, i) => header.writeUInt32LE(value, 16 + 4 * i));
  header.writeUInt32LE(data.length, 40);
  writeFileSync(path, Buffer.concat([header, data]));
}

/** Writes the file that Chromium plays, over and over, as the microphone. */
export type Microphone = (path: string) => void;

export const silence: Microphone = (path) => writeWav(path, 16_000, 1);

export const speech =
  (sentence: string): Microphone =>
  (path) => {
    execFileSync('flite', ['-voice', 'rms', '-t', sentence, '-o', path]);
    writeWav(path, 16_000, 1, readFileSync(path).subarray(WAV_HEADER), 2);
  };

export const tone =
  (hertz: number, seconds: number, rate: number): Microphone =>
  (path) => {
    const samples = Int16Array.from(
      { length: seconds * rate },
      (_, i) => 12_000 * Math.sin((2 * Math.PI * hertz * i) / rate),
    );
    writeWav(path, rate, 1, Buffer.from(samples.buffer));
  };

/** The pitch and length of each sound that has a silence after it, not counting the dropouts within it. */
export function tones({ rate, pcm }: Recording): { hertz: number; seconds: number; dropouts: number }[] {
  const audible = 200;
  const samples = new Int16Array(Uint8Array.from(Buffer.from(pcm, 'base64')).buffer);
  const found = [];
  let rises: number[] = [];
  let low = false;
  for (const [i, sample] of samples.entries()) {
    if (sample < -audible) low = true;
    if (sample > audible && low) {
      low = false;
      rises.push(i);
    }
    if (rises.length > 0 && i - rises.at(-1)! > rate / 4) {
      const intervals = rises.slice(1).map((rise, j) => (rise - rises[j]!) / rate);
      const periods = intervals.filter((interval) => interval < 0.01);
      const seconds = periods.reduce((sum, period) => sum + period, 0);
      found.push({ hertz: periods.length / seconds, seconds, dropouts: intervals.length - periods.length });
      rises = [];
    }
  }
  return found;
}
