import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

const SLACK_PX = 4;

/** Counts the times that an element of the transcript has moved on the screen, other than by the learner's scrolling. */
export function useMoves(ref: RefObject<HTMLElement | null>): number {
  const [moves, setMoves] = useState(0);

  useLayoutEffect(() => {
    const element = ref.current!;
    const transcript = element.closest('.transcript')!;
    const place = () => element.getBoundingClientRect();
    let known = place();
    const scrolled = () => (known = place());
    function check() {
      const now = place();
      const shifts = (['top', 'bottom', 'left'] as const).map((side) => Math.abs(now[side] - known[side]));
      if (Math.max(...shifts) <= SLACK_PX) return;
      known = now;
      setMoves((count) => count + 1);
    }
    // The transcript's own observer is older, so it has already followed the new content when this one is called.
    const observer = new ResizeObserver(check);
    for (const box of [transcript, transcript.firstElementChild!, element]) observer.observe(box);
    transcript.addEventListener('scroll', scrolled, { passive: true });
    return () => {
      observer.disconnect();
      transcript.removeEventListener('scroll', scrolled);
    };
  }, [ref]);

  return moves;
}
