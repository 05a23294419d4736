import { Store } from '../store';

/** The learner's app keeps its token under the same key, so one sign-in serves both. */
const KEY = 'sayso.token';

export const token = new Store(stored((storage) => storage.getItem(KEY)));
/** Why the sign-in screen is showing, if not by choice. */
export const signInNotice = new Store('');

export function setToken(value: string | null) {
  stored((storage) => (value ? storage.setItem(KEY, value) : storage.removeItem(KEY)));
  signInNotice.set('');
  token.set(value);
}

addEventListener('storage', ({ key, newValue }) => key === KEY && token.set(newValue));

/** Browsers that block site data throw; a sign-in then lasts as long as the page. */
function stored<T>(access: (storage: Storage) => T): T | null {
  try {
    return access(localStorage);
  } catch {
    return null;
  }
}
