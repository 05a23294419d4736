import { useState } from 'preact/hooks';

export interface Series {
  name: string;
  /** One for each label. */
  values: number[];
}

interface Props {
  title: string;
  labels: string[];
  series: Series[];
}

export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
export const exact = (n: number) => n.toLocaleString('en', { maximumFractionDigits: n < 100 ? 1 : 0 });
export const compact = (n: number) =>
  n < 10_000 ? exact(n) : n.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** The first round number, in four whole steps, that is not below `most`. */
function ceiling(most: number) {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(most / 4)));
  return (
    4 *
    unit *
    [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].find((step) => Number.isInteger(unit * step) && 4 * unit * step >= most)!
  );
}

/** Stacked columns. The legend gives the totals, or the values of the column that is pointed at. */
export function Chart({ title, labels, series }: Props) {
  const [pointed, point] = useState<number>();
  const totals = labels.map((_, at) => sum(series.map(({ values }) => values[at]!)));
  const most = Math.max(...totals);
  const top = ceiling(most);
  const summary = `${title}. ${exact(sum(totals))} in all, and at most ${exact(most)}, on ${labels[totals.indexOf(most)]}.`;
  return (
    <div class="chart">
      {/* oxlint-disable-next-line jsx-a11y/prefer-tag-over-role -- it is drawn, not loaded */}
      <div class="chart-plot" role="img" aria-label={summary}>
        <div class="chart-scale">
          {[4, 3, 2, 1, 0].map((step) => (
            <span key={step}>{compact((top * step) / 4)}</span>
          ))}
        </div>
        <div class="chart-columns" onPointerLeave={(event) => event.pointerType === 'mouse' && point(undefined)}>
          {labels.map((label, at) => (
            <div key={label} data-pointed={at === pointed || undefined} onPointerEnter={() => point(at)}>
              {series.map(
                ({ name, values }, nth) =>
                  values[at]! > 0 && (
                    <span key={name} data-series={nth} style={{ height: `${(100 * values[at]!) / top}%` }} />
                  ),
              )}
            </div>
          ))}
        </div>
        <div class="chart-labels">
          <span>{labels[0]}</span>
          <span>{labels[Math.floor(labels.length / 2)]}</span>
          <span>{labels.at(-1)}</span>
        </div>
      </div>
      <ul class="chart-legend" aria-label="Legend">
        <li class="fine">{pointed === undefined ? 'In all' : labels[pointed]}</li>
        {series.map(({ name, values }, nth) => (
          <li key={name}>
            <span data-series={nth} />
            <bdi>{name}</bdi> <strong>{exact(pointed === undefined ? sum(values) : (values[pointed] ?? 0))}</strong>
          </li>
        ))}
      </ul>
    </div>
  );
}

/** The same numbers as a chart's, the last first. */
export function ChartTable({ title, labels, series }: Props) {
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- the keyboard must be able to scroll it
    <section class="chart-table" aria-label={title} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">Day</th>
            {series.map(({ name }) => (
              <th key={name} scope="col">
                <bdi>{name}</bdi>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {labels
            .map((label, at) => (
              <tr key={label}>
                <th scope="row">{label}</th>
                {series.map(({ name, values }) => (
                  <td key={name}>{exact(values[at]!)}</td>
                ))}
              </tr>
            ))
            .toReversed()}
        </tbody>
      </table>
    </section>
  );
}
