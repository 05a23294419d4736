import { saveAs } from '../../protocol/download';
import type { Routes } from './schema';
import { setToken, signInNotice, token } from './token';

/** A request that the server refused, with its message for each field at fault. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly fields: Record<string, string> = {},
  ) {
    super(message);
  }
}

/** A mistake that the page finds by itself, shown like the server's. */
export const mistake = (field: string, message: string) => new Refusal(message, 0, { [field]: message });

export const sentence = (text: string) => text.replace(/^[a-z]+\b(?![_.:/-])/, capital).replace(/(?<![.?!])$/, '.');
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const messageOf = (error: unknown) => sentence(error instanceof Error ? error.message : String(error));

type Route = keyof Routes;
type Input = { body?: unknown; query?: object; path?: Record<string, string> };
type Arguments<R extends Route> = object extends Routes[R]['input'] ? [Routes[R]['input']?] : [Routes[R]['input']];
export type Answer<R extends Route> = Routes[R]['answer'];

export async function api<R extends Route>(route: R, ...[input]: Arguments<R>): Promise<Answer<R>> {
  const response = await send(route, input as Input);
  return response.status === 204 ? (undefined as never) : response.json();
}

export const download = async (route: Route, query: object, name: string, path?: Input['path']) =>
  saveAs(name, await send(route, { query, path }));

export const queryString = (query: object) =>
  new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();

async function send(route: Route, { body, query, path }: Input = {}): Promise<Response> {
  const [method, pattern] = route.split(' ') as [string, string];
  const url = new URL(
    pattern.replaceAll(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(path![name]!)),
    location.href,
  );
  url.search = queryString(query ?? {});
  const bearer = pattern.startsWith('/v1/auth/') ? null : token.value;
  const headers = new Headers(bearer ? { Authorization: `Bearer ${bearer}` } : {});
  if (body) headers.set('Content-Type', 'application/json');
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal('The server cannot be reached. Check your connection and try again.');
  });
  if (response.ok) return response;
  if (response.status === 401 && bearer && bearer === token.value) {
    setToken(null);
    signInNotice.set('Your session has ended. Sign in again.');
  }
  throw await refusal(response);
}

async function refusal(response: Response): Promise<Refusal> {
  const problem: { detail?: string; errors?: { location?: string; message: string }[] } = await response
    .json()
    .catch(() => ({}));
  const fields = (problem.errors ?? []).map(({ location = '', message }) => [location.replace(/^\w+\.?/, ''), message]);
  return new Refusal(
    problem.detail ?? `The server answered ${response.status}`,
    response.status,
    Object.fromEntries(fields),
  );
}
