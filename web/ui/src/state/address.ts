// What the page remembers: the token in storage, where other tabs find it, and the open thread in the address.

const TOKEN_KEY = 'sayso.token';
const fragment = () => new URLSearchParams(location.hash.slice(1));

export const linkedToken = () => fragment().get('token');
export const linkedThread = () => fragment().get('thread') ?? undefined;

export function showThreadInAddress(thread?: string) {
  history.replaceState(null, '', thread ? `#thread=${thread}` : location.pathname + location.search);
}

/** Takes the token out of a sign-in link, or else finds the last one used. */
export function takeToken(): string | null {
  const linked = linkedToken()?.replaceAll(/[^!-~]/g, '?'); // a mangled link should be refused, not fail to send
  if (!linked) return stored((storage) => storage.getItem(TOKEN_KEY));
  showThreadInAddress(linkedThread());
  stored((storage) => storage.setItem(TOKEN_KEY, linked));
  return linked;
}

/** Forgets a token, unless another tab has signed in with a newer one. */
export function forgetToken(token: string) {
  stored((storage) => storage.getItem(TOKEN_KEY) === token && storage.removeItem(TOKEN_KEY));
}

/** Calls back when another tab signs out. */
export function onTokenForgotten(listener: () => void) {
  addEventListener('storage', ({ key, newValue }) => key === TOKEN_KEY && !newValue && listener());
}

/** Browsers that block site data throw; a sign-in then lasts as long as the page. */
function stored<T>(access: (storage: Storage) => T): T | null {
  try {
    return access(localStorage);
  } catch {
    return null;
  }
}
