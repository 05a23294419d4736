import { useState } from 'preact/hooks';
import type { CallMark, CallTimeline } from '../api/schema';
import { count } from '../parts/format';
import { Badge } from '../parts/Note';
import { Table } from '../parts/Table';
import { clock, ending, outcome, span, title } from './callWords';

const lanes: Record<string, CallMark['kind'][]> = {
  Transport: ['transport'],
  Provider: ['provider', 'failure'],
  Loss: ['loss'],
  'Turn delay': ['turn'],
  Waiting: ['approval', 'question', 'secret'],
  Tools: ['tool'],
};
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MOST_TICKS = 6;

const laneOf = (mark: CallMark) => Object.keys(lanes).find((lane) => lanes[lane]!.includes(mark.kind));
const endOf = (mark: CallMark, call: CallTimeline) => mark.end_ms ?? Math.max(call.length_ms, mark.start_ms);

function lasted(mark: CallMark, call: CallTimeline) {
  if (mark.kind === 'failure' || mark.outcome === 'not_run') return '';
  return span(endOf(mark, call) - mark.start_ms) + (mark.end_ms === undefined ? ' so far' : '');
}

/** Puts marks that overlap on rows of their own. */
function stack(marks: CallMark[], call: CallTimeline) {
  const rows: CallMark[][] = [[]];
  for (const mark of marks) {
    const free = rows.find((row) => row.length === 0 || endOf(row.at(-1)!, call) <= mark.start_ms);
    if (free) free.push(mark);
    else rows.push([mark]);
  }
  return rows;
}

/** The picture is for the eye and the pointer. The table has the same facts for everyone. */
export function TimelineChart({ call }: { call: CallTimeline }) {
  const marks = call.marks ?? [];
  const [pointed, point] = useState(-1);
  const length = Math.max(1000, call.length_ms, ...marks.map((mark) => endOf(mark, call)));
  const step = 1000 * (STEPS_S.find((seconds) => length / seconds / 1000 < MOST_TICKS) ?? Math.ceil(length / 5000));
  const ticks = Array.from({ length: Math.floor(length / step) + 1 }, (_, at) => at * step);
  const share = (ms: number) => `${(100 * ms) / length}%`;
  const describe = (mark: CallMark) =>
    [title(mark), `at ${clock(mark.start_ms, 1)}`, lasted(mark, call), outcome(mark)[0]].filter(Boolean).join(' · ');
  const bar = (mark: CallMark) => (
    <span
      key={marks.indexOf(mark)}
      data-kind={mark.kind}
      data-outcome={mark.outcome}
      data-pointed={marks[pointed] === mark || undefined}
      style={{ left: share(mark.start_ms), width: share(endOf(mark, call) - mark.start_ms) }}
      onPointerEnter={() => point(marks.indexOf(mark))}
    >
      <b>{mark.kind === 'turn' ? lasted(mark, call) : mark.kind === 'transport' ? title(mark) : mark.name}</b>
    </span>
  );
  const label = `${count(marks.length, 'event')} over ${span(length)}. Show table lists them.`;
  return (
    <>
      {/* oxlint-disable-next-line jsx-a11y/prefer-tag-over-role -- it is drawn with boxes */}
      <div class="timeline" role="img" aria-label={label} style={{ '--step': share(step) }}>
        {Object.entries(lanes).map(([name, kinds]) => (
          <div key={name} class="timeline-lane">
            <p>{name}</p>
            <div>
              {stack(
                marks.filter((mark) => kinds.includes(mark.kind)),
                call,
              ).map((row, at) => (
                <div key={at}>{row.map(bar)}</div>
              ))}
            </div>
          </div>
        ))}
        <div class="timeline-axis">
          {ticks.map((ms) => (
            <span key={ms} style={{ left: share(ms) }}>
              {clock(ms)}
            </span>
          ))}
        </div>
      </div>
      <p class="fine timeline-note">
        {marks[pointed] ? describe(marks[pointed]) : 'Point at a bar, or tap it, to see what it is.'}
        <span>
          {ending(call)[0]} at {clock(call.length_ms)}
        </span>
      </p>
    </>
  );
}

export function TimelineTable({ call }: { call: CallTimeline }) {
  const data = (call.marks ?? [])
    .map((mark, at) => ({ ...mark, id: String(at) }))
    .toSorted((a, b) => a.start_ms - b.start_ms);
  return (
    <Table
      label="the call’s events"
      from={{ data, reload: () => Promise.resolve() }}
      columns={{
        What: (mark) => <bdi>{title(mark)}</bdi>,
        Kind: laneOf,
        At: (mark) => clock(mark.start_ms, 1),
        Lasted: (mark) => lasted(mark, call),
        Outcome: (mark) => outcome(mark)[0] && <Badge tone={outcome(mark)[1]}>{outcome(mark)[0]}</Badge>,
      }}
      empty={<p class="fine">Nothing has happened in this call.</p>}
    />
  );
}
