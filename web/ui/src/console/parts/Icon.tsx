const RING = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Z';

const paths = {
  home: 'M4 11 12 4l8 7v9h-5.5v-6h-5v6H4Z',
  plug: 'M9 3v4M15 3v4M6 7h12v4a6 6 0 0 1-12 0ZM12 17v4',
  key: 'M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM11.3 12.3 20 4M16.5 7.5l3 3',
  seal: 'M12 3 5 6v5c0 4.5 2.8 8 7 10 4.2-2 7-5.5 7-10V6ZM9 12l2.2 2.2L15 10',
  voice: 'M4 10v4M8 7v10M12 4v16M16 8v8M20 11v2',
  people:
    'M9 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7ZM2.5 20a6.5 5.5 0 0 1 13 0M16 5a3.4 3.4 0 0 1 0 6.2M18 15q3.3 1.3 3.5 5',
  code: 'm8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14',
  spark: 'M12 3c1 6 3 8 9 9-6 1-8 3-9 9-1-6-3-8-9-9 6-1 8-3 9-9Z',
  braces: 'M9 4C5 4 8 12 4 12c4 0 1 8 5 8M15 4c4 0 1 8 5 8-4 0-1 8-5 8',
  list: 'M6 3h12v18H6ZM9.5 8h5M9.5 12h5M9.5 16h3',
  pulse: 'M3 12h4l3-7 4 14 3-7h4',
  timeline: 'M4 6h9M9 12h11M6 18h8',
  chart: 'M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6',
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  school: 'm2 9 10-5 10 5-10 5ZM6 11.5V17q6 4 12 0v-5.5',
  sliders: 'M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z',
  archive: 'M3.5 4.5h17V9h-17ZM5 9v11h14V9M10 13h4',
  plus: 'M12 5v14M5 12h14',
  close: 'M6 6l12 12M18 6 6 18',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  menu: 'M4 7h16M4 12h16M4 17h10',
  alert: `${RING}M12 8v5M12 16v0`,
  info: `${RING}M12 11v5M12 8v0`,
  copy: 'M9 9h11v11H9ZM5 15H4V4h11v1',
  up: 'm7 14 5-5 5 5',
  down: 'm7 10 5 5 5-5',
  back: 'm14 7-5 5 5 5',
  next: 'm10 7 5 5-5 5',
  out: 'M14 4h6v6M20 4l-9 9M18 14v6H4V6h6',
  save: 'M12 4v11M7 11l5 5 5-5M5 20h14',
  signOut: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
