// Writes TypeScript for the routes that the console's source names, from the server's /openapi.json.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';

const source = join(import.meta.dirname, '../../src/console');
export const schemaFile = join(source, 'api/schema.ts');

function routesInUse() {
  const files = readdirSync(source, { recursive: true }).map((name) => join(source, name));
  const code = files.filter((file) => /\.tsx?$/.test(file) && file !== schemaFile).map((file) => readFileSync(file));
  return [...new Set(code.join('\n').match(/(?<=')(GET|POST|PUT|PATCH|DELETE) \/v1\/[^']+/g))].toSorted();
}

export async function typesFor(openapi, routes = routesInUse()) {
  const named = new Set();

  function object(members) {
    const lines = members.map(([name, text, required]) => `${JSON.stringify(name)}${required ? '' : '?'}: ${text}`);
    return `{ ${lines.join('; ')} }`;
  }

  function type(schema) {
    if (schema.$ref) {
      const name = schema.$ref.split('/').at(-1);
      named.add(name);
      return name;
    }
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
    if (Array.isArray(schema.type)) return schema.type.map((one) => type({ ...schema, type: one })).join(' | ');
    if (schema.type === 'array') return `(${type(schema.items)})[]`;
    if (schema.type !== 'object') return schema.type === 'integer' ? 'number' : (schema.type ?? 'unknown');
    if (!schema.properties) return `Record<string, ${type(schema.additionalProperties)}>`;
    return object(
      Object.entries(schema.properties).map(([name, of]) => [name, type(of), schema.required?.includes(name)]),
    );
  }

  function route(name) {
    const [method, path] = name.split(' ');
    const operation = openapi.paths[path]?.[method.toLowerCase()];
    if (!operation) throw new Error(`the console uses ${name}, which the server does not have`);
    const input = ['path', 'query'].flatMap((place) => {
      const found = (operation.parameters ?? []).filter((parameter) => parameter.in === place);
      const members = found.map((parameter) => [parameter.name, type(parameter.schema), parameter.required]);
      return found.length > 0 ? [[place, object(members), found.some(({ required }) => required)]] : [];
    });
    const body = operation.requestBody?.content['application/json'];
    if (body) input.push(['body', type(body.schema), true]);
    const [, success] = Object.entries(operation.responses).find(([status]) => status.startsWith('2')) ?? [];
    const answer = success?.content?.['application/json'];
    return `'${name}': { input: ${input.length > 0 ? object(input) : 'object'}; answer: ${answer ? type(answer.schema) : 'unknown'} }`;
  }

  const parts = [
    '// Code generated from /openapi.json by "npm run console-types". DO NOT EDIT.',
    `export interface Routes {\n${routes.map(route).join('\n')}\n}`,
  ];
  for (const name of named) parts.push(`export type ${name} = ${type(openapi.components.schemas[name])}`);
  return format(parts.join('\n\n'), { ...(await resolveConfig(schemaFile)), filepath: schemaFile });
}
