import { useCallback, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from './client';

export interface Loading<T> {
  data?: T;
  error?: string;
  reload(): Promise<void>;
}

/** Fetches when `key` changes, and every so often if asked. The last answer stays in view meanwhile. */
export function useLoad<T>(load: () => Promise<T>, { key = '', everyMs = 0 } = {}): Loading<T> {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const loaderRef = useRef(load);
  /** The newest request, while it is under way. An older one's answer is dropped. */
  const pendingRef = useRef<Promise<T>>(null);
  useLayoutEffect(() => void (loaderRef.current = load));

  const reload = useCallback(async () => {
    const request = loaderRef.current();
    pendingRef.current = request;
    const result = await request.then(
      (data) => ({ data, error: undefined }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
    if (request !== pendingRef.current) return;
    pendingRef.current = null;
    setState((before) => ({ ...before, ...result }));
  }, []);

  useLayoutEffect(() => void reload(), [key, reload]);
  useEffect(() => {
    if (!everyMs) return undefined;
    const timer = setInterval(() => document.hidden || pendingRef.current || reload(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs, reload]);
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
