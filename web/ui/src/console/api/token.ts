import { onTokenChanged, stored, TOKEN_KEY } from '../../state/address';
import { Store } from '../store';

export const token = new Store(stored((storage) => storage.getItem(TOKEN_KEY)));
/** Why the sign-in screen is showing, if not by choice. */
export const signInNotice = new Store('');

export function setToken(value: string | null) {
  stored((storage) => (value ? storage.setItem(TOKEN_KEY, value) : storage.removeItem(TOKEN_KEY)));
  signInNotice.set('');
  token.set(value);
}

onTokenChanged((value) => token.set(value));
