// Builds ../dist. With --check, only reports whether ../dist is what a build would write, and within its budgets.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

/** In gzipped bytes. */
const BUDGETS = { loader: 4000, firstCall: 45_000 };
const NOTICE = '/*! Sayso (Apache-2.0). The page includes Preact (MIT), (c) Jason Miller. */\n';

const dist = join(import.meta.dirname, '../dist');
const read = (folder) => new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

const bundle = (options) =>
  build({
    absWorkingDir: import.meta.dirname,
    outdir: dist,
    bundle: true,
    minify: true,
    target: ['chrome123', 'firefox125', 'safari17.5'],
    write: false,
    ...options,
  });
const minified = async (path) => JSON.stringify((await bundle({ entryPoints: [path] })).outputFiles[0].text.trim());
// These styles travel inside the scripts that need them.
const define = {
  LAUNCHER_CSS: await minified('src/loader/launcher.css'),
  PANELS_CSS: await minified('src/app/styles/panels.css'),
  QUESTION_CSS: await minified('src/questions/question.css'),
  WORK_CSS: await minified('src/work/work.css'),
};
const modules = (entryPoints, inject) =>
  bundle({
    entryPoints,
    inject,
    format: 'esm',
    splitting: true,
    chunkNames: '[name]-[hash]',
    metafile: true,
    define,
  });

const pages = await modules({ app: 'src/main.tsx', console: 'src/console/main.tsx', worklet: 'src/call/worklet.ts' });
// Built apart, so that it carries nothing that only the other pages use. With its root injected into the parts that load
// on demand, all that they share with it is one chunk, which compresses better than a chunk for each set of sharers.
const bubble = await modules({ bubble: 'src/bubble/main.tsx' }, ['src/bubble/Bubble.tsx']);
const loader = await bundle({ entryPoints: { widget: 'src/loader/main.ts' }, format: 'iife', define });

const files = read(join(import.meta.dirname, 'public'));
for (const file of [pages, bubble, loader].flatMap(({ outputFiles }) => outputFiles))
  files.set(basename(file.path), Buffer.from(file.contents));
for (const page of ['app.js', 'console.js', 'bubble.js']) files.set(page, Buffer.from(NOTICE + files.get(page)));
files.set('widget.d.ts', readFileSync(join(import.meta.dirname, 'src/loader/widget.d.ts')));

// The bubble's page names the chunks that its script imports, which saves a round trip.
const chunks = bubble.metafile.outputs['../dist/bubble.js'].imports
  .filter(({ kind }) => kind === 'import-statement')
  .map(({ path }) => basename(path));
const preloads = chunks.map((name) => `<link rel="modulepreload" href="../${name}">`).join('');
files.set('bubble.html', Buffer.from(String(files.get('bubble.html')).replace('<!-- preloads -->', preloads)));

const downloads = {
  loader: ['widget.js'],
  firstCall: ['widget.js', 'bubble.html', 'bubble.css', 'bubble.js', ...chunks, 'worklet.js'],
};
for (const [download, names] of Object.entries(downloads)) {
  const size = names.reduce((sum, name) => sum + gzipSync(files.get(name), { level: 9 }).length, 0);
  console.log(`${download}: ${size} of ${BUDGETS[download]} bytes, gzipped`);
  if (size > BUDGETS[download] && process.argv.includes('--check')) {
    console.error(`${download} is over its budget`);
    process.exitCode = 1;
  }
}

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
