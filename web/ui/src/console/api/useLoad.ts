import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from './client';

export interface Loading<T> {
  data?: T;
  error?: string;
  reload(): Promise<void>;
}

/** Fetches when `key` changes, and every so often if asked. The last answer stays in view meanwhile. */
export function useLoad<T>(load: () => Promise<T>, { key = '', everyMs = 0 } = {}): Loading<T> {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const latest = useRef({ load, turn: 0, busy: false }).current;
  latest.load = load;

  async function reload() {
    const turn = ++latest.turn;
    latest.busy = true;
    const result = await latest.load().then(
      (data) => ({ data, error: undefined }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
    if (turn !== latest.turn) return;
    latest.busy = false;
    setState((before) => ({ ...before, ...result }));
  }

  useLayoutEffect(() => void reload(), [key]);
  useEffect(() => {
    if (!everyMs) return undefined;
    const timer = setInterval(() => document.hidden || latest.busy || reload(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return { ...state, reload };
}

export interface Pages<T> extends Loading<T[]> {
  page: number;
  older?(): void;
  newer?(): void;
}

/** A list that the server gives a page at a time. A new `key` goes back to the first page. */
export function usePages<T>(
  load: (before?: string) => Promise<{ rows: T[]; next?: string }>,
  { key = '', everyMs = 0 } = {},
): Pages<T> {
  const [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [];
  const before = cursors.at(-1);
  const { data, ...rest } = useLoad(() => load(before), { key: `${key} ${before}`, everyMs });
  const next = data?.next;
  return {
    ...rest,
    data: data?.rows,
    page: cursors.length + 1,
    older: next ? () => next !== before && setTrail({ key, cursors: [...cursors, next] }) : undefined,
    newer: before ? () => setTrail({ key, cursors: cursors.slice(0, -1) }) : undefined,
  };
}
