import { createContext } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Longer than a double click, and than it takes to notice that the screen has changed. */
export const ARM_MS = 800;

/** What a frame knows of how the page around it shows it. */
export const Framing = createContext({ obscured: false, disturbances: 0 });

/**
 * Keeps a press that was meant for something else from approving. The buttons wake a moment after `layout` last
 * changed or the page came to the front, and a press that comes too early starts that moment again.
 * `refused` says that the last press did nothing, which the learner must be told.
 */
export function useArming(layout: string) {
  const framing = useContext(Framing);
  const [armedFor, setArmedFor] = useState<string>();
  const [disturbances, setDisturbances] = useState(0);
  const [refused, setRefused] = useState(false);
  const earlyRef = useRef(false);
  const moment = `${disturbances} ${framing.disturbances} ${layout}`;
  const armed = !framing.obscured && armedFor === moment;

  useLayoutEffect(() => {
    const timer = setTimeout(() => setArmedFor(moment), ARM_MS);
    const disturb = () => setDisturbances((count) => count + 1);
    document.addEventListener('visibilitychange', disturb);
    if (parent === window) addEventListener('focus', disturb); // a frame gets the focus from every first click
    return () => {
      removeEventListener('focus', disturb);
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', disturb);
      setArmedFor(undefined); // a layout that comes back is still a change
    };
  }, [moment]);

  function press(early: boolean) {
    earlyRef.current = early;
    setRefused(early); // now, since the browser may drop the click itself
    if (early) setDisturbances(disturbances + 1);
  }

  /** The props of a button that approves. */
  const guarded = (approve: () => void) => ({
    'aria-disabled': !armed,
    onPointerDown: () => press(!armed),
    onKeyDown: ({ key, repeat }: KeyboardEvent) => (key === 'Enter' || key === ' ') && press(!armed || repeat),
    onClick(event: MouseEvent) {
      event.preventDefault(); // or a form's button would submit it regardless
      const meant = armed && event.detail < 2 && !earlyRef.current;
      earlyRef.current = false;
      setRefused(!meant);
      if (meant) approve();
    },
  });

  return { guarded, refused };
}
