import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from './fixtures';
import { schemaFile, typesFor } from './schema';

test('the console’s types are those of /openapi.json', async ({ install }, { config }) => {
  const types = await typesFor(await (await fetch(`${install.url}/openapi.json`)).json());
  if (config.updateSnapshots === 'changed') writeFileSync(schemaFile, types);
  expect(readFileSync(schemaFile, 'utf8'), 'run "npm run console-types"').toBe(types);
});
