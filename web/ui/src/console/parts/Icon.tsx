import { iconsOf, RING, paths as shared } from '../../components/Icon';

const paths = {
  ...shared,
  person: 'M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8ZM5 20.5a7 5.5 0 0 1 14 0',
  home: 'M4 11 12 4l8 7v9h-5.5v-6h-5v6H4Z',
  plug: 'M9 3v4M15 3v4M6 7h12v4a6 6 0 0 1-12 0ZM12 17v4',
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
  archive: 'M3.5 4.5h17V9h-17ZM5 9v11h14V9M10 13h4',
  copy: 'M9 9h11v11H9ZM5 15H4V4h11v1',
  up: 'm7 14 5-5 5 5',
  back: 'm14 7-5 5 5 5',
  out: 'M14 4h6v6M20 4l-9 9M18 14v6H4V6h6',
  save: 'M12 4v11M7 11l5 5 5-5M5 20h14',
};

export type IconName = keyof typeof paths;

export const Icon = iconsOf(paths);
