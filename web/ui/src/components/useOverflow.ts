import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Tells whether a box has more in it than it shows. */
export function useOverflow() {
  const box = useRef<HTMLElement>(null);
  const [overflows, setOverflows] = useState(false);

  useLayoutEffect(() => {
    const element = box.current!;
    const observer = new ResizeObserver(() => setOverflows(element.scrollHeight > element.clientHeight + 1));
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  return [box, overflows] as const;
}
