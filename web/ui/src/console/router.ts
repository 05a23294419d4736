// Screens live in the address as #/connectors/ID?filter=…

import { useLayoutEffect } from 'preact/hooks';
import { confirm } from './parts/Confirm';
import { Store } from './store';

export const address = new Store(location.hash);
let unsaved = false;

/** Opens a screen without asking about unsaved changes. */
export function go(path: string) {
  unsaved = false;
  location.hash = path;
}

/** Changes the address without adding to the history. */
export function replaceAddress(hash: string) {
  history.replaceState(null, '', hash || location.pathname);
  address.set(hash);
}

export function parse(hash: string) {
  const [, section = '', id = '', query = ''] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(hash) ?? [];
  return { section, id, query: new URLSearchParams(query) };
}

/** While a form has changes, leaving it asks first. */
export function useLeaveWarning(changed: boolean) {
  useLayoutEffect(() => {
    unsaved = changed;
    return () => void (unsaved = false);
  }, [changed]);
}

addEventListener('beforeunload', (event) => unsaved && event.preventDefault());
addEventListener('hashchange', () => {
  const wanted = location.hash;
  if (!unsaved) return address.set(wanted);
  history.replaceState(null, '', address.value);
  confirm({
    title: 'Leave without saving?',
    text: 'Your changes on this screen will be lost.',
    action: 'Leave',
    run: () => go(wanted),
  });
});
