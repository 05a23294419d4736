import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { DayUsage, UsageReport } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { Chart, ChartTable, compact, type Series, sum } from '../parts/Chart';
import { Dropdown } from '../parts/fields';
import { Empty, Loaded, Page, Section } from '../parts/Page';
import { Caps } from './Caps';

const measures = {
  'Call minutes': (day: DayUsage) => day.minutes,
  Tokens: (day: DayUsage) => day.input_tokens + day.output_tokens,
  Conversations: (day: DayUsage) => day.conversations,
};
const splits = { assistants: 'By assistant', providers: 'By provider', workspace: 'Whole workspace' };
const periods = ['7', '30', '90'].map((days) => [days, `Last ${days} days`] as const);

const DAY_MS = 86_400_000;
const COLOURS = 6;
const dayName = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function Usage() {
  const [days, setDays] = useState('30');
  const usage = useLoad(() => api('GET /v1/admin/usage', { query: { days: Number(days) } }), {
    key: days,
    everyMs: 30_000,
  });
  return (
    <Page
      title="Usage"
      lead="What this workspace has used, and how near it is to its caps. Days are in UTC."
      actions={<Dropdown aria-label="Period" value={days} options={periods} onChange={setDays} />}
    >
      <Loaded from={usage}>{(report) => <History report={report} />}</Loaded>
      <Caps />
    </Page>
  );
}

function History({ report }: { report: UsageReport }) {
  const [measure, setMeasure] = useState<keyof typeof measures>('Call minutes');
  const [split, setSplit] = useState<keyof typeof splits>('assistants');
  const [asTable, setAsTable] = useState(false);
  const first = Date.parse(report.from);
  const labels = Array.from({ length: (Date.parse(report.to) - first) / DAY_MS + 1 }, (_, at) =>
    dayName.format(first + at * DAY_MS),
  );
  const byName = new Map<string, number[]>();
  for (const day of report[split]) {
    if (!byName.has(day.name)) byName.set(day.name, Array<number>(labels.length).fill(0));
    byName.get(day.name)![(Date.parse(day.day) - first) / DAY_MS] = measures[measure](day);
  }
  const series = [...byName]
    .map(([name, values]) => ({ name, values }))
    .filter(({ values }) => sum(values) > 0)
    .toSorted((a, b) => sum(b.values) - sum(a.values));
  const title = `${measure} a day, ${splits[split].toLowerCase()}`;
  return (
    <>
      <div class="figures measures">
        {Object.entries(measures).map(([name, of]) => (
          <button
            key={name}
            class="panel"
            aria-pressed={name === measure}
            onClick={() => setMeasure(name as typeof measure)}
          >
            <strong>{compact(sum(report.workspace.map(of)))}</strong> {name}
          </button>
        ))}
      </div>
      <Section
        title={`${measure} a day`}
        actions={
          <>
            <Dropdown
              aria-label="Split"
              value={split}
              options={Object.entries(splits)}
              onChange={(value) => setSplit(value as typeof split)}
            />
            <Button onClick={() => setAsTable(!asTable)}>{asTable ? 'Show chart' : 'Show table'}</Button>
          </>
        }
      >
        {series.length === 0 ? (
          <Empty icon="chart" title={`No ${measure.toLowerCase()} in this period`}>
            Calls and replies show here within seconds.
          </Empty>
        ) : asTable ? (
          <ChartTable title={title} labels={labels} series={series} />
        ) : (
          <Chart title={title} labels={labels} series={foldSmallest(series)} />
        )}
      </Section>
    </>
  );
}

/** Sums the series for which there is no colour left. */
function foldSmallest(series: Series[]): Series[] {
  if (series.length <= COLOURS) return series;
  const rest = series.slice(COLOURS - 1);
  const values = rest[0]!.values.map((_, at) => sum(rest.map((one) => one.values[at]!)));
  return [...series.slice(0, COLOURS - 1), { name: `${rest.length} others`, values }];
}
