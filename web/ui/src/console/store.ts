import { useLayoutEffect, useState } from 'preact/hooks';

/** One value that the whole page shares. */
export class Store<T> {
  readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState({ value: store.value });
  useLayoutEffect(() => {
    const update = () => show((shown) => (shown.value === store.value ? shown : { value: store.value }));
    update();
    store.listeners.add(update);
    return () => void store.listeners.delete(update);
  }, [store]);
  return store.value;
}
