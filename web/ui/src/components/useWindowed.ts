import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** How many entries are drawn at once, and how many at a time that window slides by. */
const SIZE = 150;
const STEP = 40;
/** It slides when the reader is this close to its edge. */
const EDGE_PX = 900;
/** A reader this close to the end is following along. */
const FOLLOW_PX = 48;

/** Draws only the part of a long list that is near the reader, and keeps to its end until they scroll away. */
export function useWindowed(count: number) {
  const view = useRef<HTMLElement>(null);
  const [pinned, setPinned] = useState<number>();
  const placeRef = useRef<{ following: boolean; top: number; anchor?: HTMLElement; offset: number }>({
    following: true,
    top: 0,
    offset: 0,
  });
  const last = Math.max(0, count - SIZE);
  const start = Math.min(pinned ?? last, last);

  useLayoutEffect(() => {
    const element = view.current!;
    const observer = new ResizeObserver(() => placeRef.current.following && element.scrollTo(0, element.scrollHeight));
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  // After a slide, what the reader was looking at is put back where it was.
  useLayoutEffect(() => {
    const element = view.current!;
    const { anchor, offset, following } = placeRef.current;
    placeRef.current.anchor = undefined;
    if (following) element.scrollTo(0, element.scrollHeight);
    else if (anchor?.isConnected) element.scrollBy(0, anchor.offsetTop - offset);
    placeRef.current.top = element.scrollTop;
  }, [start, pinned]);

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight, firstElementChild } = view.current!;
    const below = scrollHeight - scrollTop - clientHeight;
    const now = placeRef.current;
    now.following = (start === last && below < FOLLOW_PX) || (now.following && scrollTop >= now.top);
    now.top = scrollTop;
    if (now.following) return setPinned(undefined);

    let next = start;
    if (scrollTop < EDGE_PX) next = Math.max(0, start - STEP);
    else if (below < EDGE_PX) next = Math.min(last, start + STEP);
    if (next !== start) {
      const rows = firstElementChild!.children;
      now.anchor = rows[rows.length >> 1] as HTMLElement;
      now.offset = now.anchor.offsetTop;
    }
    setPinned(next);
  }

  function follow() {
    placeRef.current.following = true;
    setPinned(undefined);
  }

  return { view, start, end: start + SIZE, away: pinned !== undefined, onScroll, follow };
}
