const MIC = 'M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0ZM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21';
export const RING = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Z';

export const paths = {
  mic: MIC,
  micOff: `${MIC}M4 3l16 18`,
  hangUp: 'M2.5 12.5c5-5 14-5 19 0l-1.5 3.5-4-1v-3q-4-1.5-8 0v3l-4 1Z',
  press: 'M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6ZM6.5 6.5a7.8 7.8 0 0 0 0 11M17.5 6.5a7.8 7.8 0 0 1 0 11',
  send: 'M12 19V5M6 11l6-6 6 6',
  stop: 'M7 7h10v10H7Z',
  plus: 'M12 5v14M5 12h14',
  menu: 'M4 7h16M4 12h16M4 17h10',
  close: 'M6 6l12 12M18 6 6 18',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  shield: 'M12 3 5 6v5c0 4.5 2.8 8 7 10 4.2-2 7-5.5 7-10V6ZM9 12l2.2 2.2L15 10',
  clock: `${RING}M12 7.5V12l3 2`,
  info: `${RING}M12 11v5M12 8v0`,
  alert: `${RING}M12 8v5M12 16v0`,
  chevron: 'm7 10 5 5 5-5',
  sound: 'M4 9.5v5h3.5L12 19V5L7.5 9.5ZM15.5 9a4 4 0 0 1 0 6M18 6a8 8 0 0 1 0 12',
  expand: 'M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5',
  more: 'M5 11.5v1M12 11.5v1M19 11.5v1',
  history: 'M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2',
  settings: 'M4 8h9M17 8h3M4 16h3M11 16h9M15 5.5v5M9 13.5v5',
  key: 'M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8ZM11 13l8-8M16 8l3 3',
  grid: 'M4 4h6v6H4ZM14 4h6v6h-6ZM4 14h6v6H4ZM14 14h6v6h-6Z',
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.3c-.7.4-1.1.9-1.1 1.7M12 16.5v0`,
  lock: 'M6 11h12v9H6ZM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11',
  plan: 'M5 7v0M5 12v0M5 17v0M9 7h10M9 12h10M9 17h10',
  busy: 'M12 4a8 8 0 1 1-8 8',
  blocked: `${RING}M6 18 18 6`,
  play: 'M8 6v12l10-6Z',
  retry: 'M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5',
  signOut: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
};

export type IconName = keyof typeof paths;

/** Makes the component that draws a set of icons. */
export const iconsOf = <Name extends string>(set: Record<Name, string>) =>
  function Drawn({ name }: { name: Name }) {
    return (
      <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
        <path d={set[name]} />
      </svg>
    );
  };

export const Icon = iconsOf(paths);
