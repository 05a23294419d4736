import { createContext } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Longer than a double click, and than it takes to notice that the screen has changed. */
const ARM_MS = 800;

/** True while the page around a frame keeps the learner from seeing it. */
export const Obscured = createContext(false);

/**
 * Keeps a press that was meant for something else from approving. The buttons wake a moment after `layout` last
 * changed or the page came to the front, and a press that comes too early starts that moment again.
 */
export function useArming(layout: string) {
  const [armedFor, setArmedFor] = useState<string>();
  const [disturbances, setDisturbances] = useState(0);
  const earlyRef = useRef(false);
  const moment = `${disturbances} ${layout}`;
  const armed = !useContext(Obscured) && armedFor === moment;

  useLayoutEffect(() => {
    const timer = setTimeout(() => setArmedFor(moment), ARM_MS);
    const disturb = () => setDisturbances((count) => count + 1);
    document.addEventListener('visibilitychange', disturb);
    if (parent === window) addEventListener('focus', disturb); // a frame gets the focus from every first click
    return () => {
      removeEventListener('focus', disturb);
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', disturb);
    };
  }, [moment]);

  function press(early: boolean) {
    earlyRef.current = early;
    if (early) setDisturbances(disturbances + 1);
  }

  /** The props of a button that approves. */
  return (approve: () => void) => ({
    'aria-disabled': !armed,
    onPointerDown: () => press(!armed),
    onKeyDown: ({ key, repeat }: KeyboardEvent) => (key === 'Enter' || key === ' ') && press(!armed || repeat),
    onClick({ detail: clicks }: MouseEvent) {
      if (armed && clicks < 2 && !earlyRef.current) approve();
      earlyRef.current = false;
    },
  });
}
