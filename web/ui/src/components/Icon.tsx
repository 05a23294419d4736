const MIC = 'M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0ZM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21';
const RING = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Z';

const paths = {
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
  signOut: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
