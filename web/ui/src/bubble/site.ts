import type { TokenAnswer } from '../loader/messages';
import type { SaysoErrorCode } from '../loader/widget';

export type ProblemCode = Exclude<SaysoErrorCode, 'unavailable' | 'card_pending' | 'not_sent' | 'no_voice'>;

/** Why nobody can be let in. The message is for whoever runs the site. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    message: string,
  ) {
    super(message);
  }

  /** It says nothing about who the learner is, so a sign-in that still works can stand. */
  get passing() {
    return this.code === 'unreachable' || this.code === 'token_unavailable';
  }
}

export interface Pass {
  token: string;
  expires_in: number;
  learner: { user: string };
}

/** The server's root. The page is at embed/{site} below it. */
export const server = new URL('..', location.href);

const id = location.pathname.split('/').at(-1)!;
const refusals: Record<number, ProblemCode> = { 403: 'site_off', 404: 'site_off', 429: 'too_many_visitors' };

async function request<T>(path: string, body?: object): Promise<T> {
  const post = body && { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  try {
    const response = await fetch(new URL(`v1/auth/sites/${id}${path}`, server), {
      ...post,
      signal: AbortSignal.timeout(15_000),
    });
    const answer = await response.json();
    if (response.ok) return answer;
    const code = response.status >= 500 ? 'unreachable' : (refusals[response.status] ?? 'token_refused');
    throw new Problem(code, answer.detail);
  } catch (error) {
    throw error instanceof Problem ? error : new Problem('unreachable', String(error));
  }
}

export const fetchSite = () => request<{ origins: string[]; assistants: string[]; anonymous: boolean }>('');

/** Trades what the page said of its learner for a bearer token. Only if it names nobody is a visitor let in. */
export async function admit({ jwt, failure }: TokenAnswer, anonymous: boolean, visit: string): Promise<Pass> {
  if (failure) throw new Problem('token_unavailable', String(failure));
  if (jwt) {
    visitorToken(visit, '');
    return request('/token', { jwt });
  }
  if (!anonymous) throw new Problem('signed_out', 'the page named no learner, and the site lets in no visitors');
  const pass = await request<Pass>('/token', { anonymous, token: visitorToken(visit) });
  visitorToken(visit, pass.token);
  return pass;
}

/** Whom a JWT claims to be about. Only the server can say that it is true. */
export function subjectOf(jwt?: string | null): unknown {
  try {
    return JSON.parse(atob(jwt!.split('.')[1]!.replaceAll('-', '+').replaceAll('_', '/'))).sub;
  } catch {
    return undefined;
  }
}

let kept: { visit?: string; token?: string } = {};

/** Reads or replaces the visitor's token. It lasts as long as the tab, so the browser's next user does not inherit it. */
export function visitorToken(visit: string, token?: string): string | undefined {
  const key = `sayso.visitor.${id}`;
  if (token !== undefined) kept = { visit, token };
  try {
    if (token === undefined) kept = JSON.parse(sessionStorage.getItem(key) ?? '{}');
    else sessionStorage.setItem(key, JSON.stringify(kept));
  } catch {
    // With storage blocked, it lasts as long as the page.
  }
  return (kept.visit === visit && kept.token) || undefined;
}
