import { useEffect, useRef } from 'preact/hooks';
import type { Call } from '../call/call';

/** The assistant's presence. Its colour and motion repeat a state that is also given in words. */
export function Orb({ state, call }: { state: string; /** The call whose sound it follows. */ call?: Call }) {
  const orb = useRef<HTMLElement>(null);
  const sounding = state === 'speaking' || state === 'listening';

  useEffect(() => {
    if (!call || !sounding || matchMedia('(prefers-reduced-motion: reduce)').matches) return;
    const { style } = orb.current!;
    let shown = 0;
    let frame = requestAnimationFrame(function draw() {
      const level = call.level();
      shown += (level - shown) * (level > shown ? 0.5 : 0.15);
      style.setProperty('--level', shown.toFixed(2));
      frame = requestAnimationFrame(draw);
    });
    return () => {
      cancelAnimationFrame(frame);
      style.removeProperty('--level');
    };
  }, [call, sounding]);

  return (
    <span ref={orb} class={call ? 'orb live' : 'orb'} data-state={state} aria-hidden="true">
      <i />
      <i />
      <i />
      <i />
      <i />
    </span>
  );
}
