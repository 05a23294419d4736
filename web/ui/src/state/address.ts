// What the page remembers: the token in storage, where other tabs find it, and the open thread in the address.

import type { Me } from '../protocol/types';

/** The console keeps its token under the same key, so one sign-in serves both. */
export const TOKEN_KEY = 'sayso.token';
const fragment = () => new URLSearchParams(location.hash.slice(1));

/**
 * A course platform's launch is its own sign-in. It lives in this frame's history entry, which survives a reload
 * but is seen by no other tab or frame, and it neither reads nor touches the browser's stored sign-in.
 */
export const launched = location.pathname.endsWith('/lti');
const launch = (): { token?: string; assistant?: string } => history.state ?? {};

export const linkedToken = () => fragment().get('token');
export const linkedThread = () => fragment().get('thread') ?? undefined;
export const linkedAssistant = () => fragment().get('assistant') ?? launch().assistant;

/** What a link needs in order to open the microphone. Only our own pages in this browser can know it. */
export const callPass = () =>
  stored((storage) => (storage['sayso.call-pass'] ??= crypto.getRandomValues(new Uint32Array(4)).join('-')) as string);
export const linkedCall = () => fragment().has('call') && fragment().get('call') === callPass() && !linkedToken();

export function showThreadInAddress(thread?: string) {
  history.replaceState(history.state, '', thread ? `#thread=${thread}` : location.pathname + location.search);
}

/** Takes the token out of a sign-in link, or else finds the last one used. */
export async function takeToken(question: (who: string) => Promise<string>): Promise<string | null> {
  const [offered, assistant] = [linkedToken(), linkedAssistant()];
  if (offered) showThreadInAddress(linkedThread());
  const linked = offered && (await acceptLinked(offered, question));
  if (!linked) return launched ? (launch().token ?? null) : stored((storage) => storage.getItem(TOKEN_KEY));
  if (launched) history.replaceState({ token: linked, assistant }, '');
  else stored((storage) => storage.setItem(TOKEN_KEY, linked));
  return linked;
}

/** Any site can link here with a token of its own, so one that replaces someone else's sign-in needs a yes. */
export async function acceptLinked(
  offered: string,
  question: (who: string) => Promise<string>,
): Promise<string | null> {
  const linked = offered.replaceAll(/[^!-~]/g, '?'); // a mangled link should be refused, not fail to send
  const current = launched ? null : stored((storage) => storage.getItem(TOKEN_KEY));
  if (!current || current === linked) return linked;
  const [from, to] = await Promise.all([whoIs(current), whoIs(linked)]);
  if (!from || (to?.workspace === from.workspace && to.user === from.user)) return linked;
  return to && confirm(await question(`${to.email ?? to.user} (${to.workspace})`)) ? linked : null;
}

async function whoIs(token: string): Promise<Me | undefined> {
  const response = await fetch('v1/me', { headers: { Authorization: `Bearer ${token}` } }).catch(() => undefined);
  return response?.ok ? response.json() : undefined;
}

/** Opens what this page shows in a tab of its own. */
export function openInNewTab(assistant?: string) {
  const link = fragment();
  if (assistant) link.set('assistant', assistant);
  if (launched) link.set('token', launch().token ?? '');
  open(`${location.pathname}${location.search}#${link}`, '_blank', 'noopener');
}

/** Forgets a token, unless another tab has signed in with a newer one. */
export function forgetToken(token: string) {
  if (launched) history.replaceState(null, '');
  else stored((storage) => storage.getItem(TOKEN_KEY) === token && storage.removeItem(TOKEN_KEY));
}

/** Calls back when another tab signs in, or with null when it signs out. */
export function onTokenChanged(listener: (token: string | null) => void) {
  if (!launched) addEventListener('storage', ({ key, newValue }) => key === TOKEN_KEY && listener(newValue));
}

/** Browsers that block site data throw; a sign-in then lasts as long as the page. */
export function stored<T>(access: (storage: Storage) => T): T | null {
  try {
    return access(localStorage);
  } catch {
    return null;
  }
}
