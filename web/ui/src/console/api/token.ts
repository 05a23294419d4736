import { onTokenChanged, stored } from '../../state/address';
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

onTokenChanged((value) => token.set(value));
