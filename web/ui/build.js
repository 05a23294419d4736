// Builds ../dist. With --check, only reports whether ../dist is what a build would write.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';

const dist = join(import.meta.dirname, '../dist');
const read = (folder) => new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

const { outputFiles } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { app: 'src/main.tsx', console: 'src/console/main.tsx', worklet: 'src/call/worklet.ts' },
  outdir: dist,
  bundle: true,
  minify: true,
  format: 'esm',
  splitting: true,
  chunkNames: '[name]-[hash]',
  target: ['chrome116', 'firefox125', 'safari17'],
  banner: { js: '/*! Sayso (Apache-2.0). The page includes Preact (MIT), (c) Jason Miller. */' },
  write: false,
});
const files = read(join(import.meta.dirname, 'public'));
for (const file of outputFiles) files.set(basename(file.path), Buffer.from(file.contents));

mkdirSync(dist, { recursive: true });
const present = read(dist);
const stale = [...new Set([...files.keys(), ...present.keys()])].filter(
  (name) => !files.has(name) || !present.get(name)?.equals(files.get(name)),
);

if (!process.argv.includes('--check')) {
  for (const name of stale) {
    if (files.has(name)) writeFileSync(join(dist, name), files.get(name));
    else rmSync(join(dist, name));
  }
} else if (stale.length > 0) {
  console.error(`web/dist is out of date (${stale.join(', ')}): run "npm run build" in web/ui`);
  process.exitCode = 1;
}
