import type { ComponentChildren } from 'preact';
import type { Loading, Pages } from '../api/useLoad';
import { Button } from './Button';
import { Loaded } from './Page';

interface Props<T> {
  label: string;
  from: Loading<T[]> | Pages<T>;
  /** Each column's heading and cell. "Actions" sits at the end, with no visible heading. */
  columns: Record<string, (row: T) => ComponentChildren>;
  empty: ComponentChildren;
}

/** A list from the server. On a narrow screen each row becomes a card. */
export function Table<T extends { id: string }>({ label, from, columns, empty }: Props<T>) {
  const entries = Object.entries(columns);
  const table = (rows: T[]) => (
    <table class="table" aria-label={label}>
      <thead>
        <tr>
          {entries.map(([name]) => (
            <th key={name} scope="col">
              <span class={name === 'Actions' ? 'unseen' : undefined}>{name}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id}>
            {entries.map(([name, cell]) => (
              <td key={name} data-label={name}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
  return (
    <>
      <Loaded from={from}>{(rows) => (rows.length > 0 ? table(rows) : empty)}</Loaded>
      {'page' in from && (from.older || from.newer) && (
        <nav class="pager" aria-label={`Pages of ${label}`}>
          <Button look="small" disabled={!from.newer} onClick={from.newer}>
            Newer
          </Button>
          <output class="fine">Page {from.page}</output>
          <Button look="small" disabled={!from.older} onClick={from.older}>
            Older
          </Button>
        </nav>
      )}
    </>
  );
}

/** A row's name, with a quieter line under it. */
export function Named({ name, href, children }: { name: string; href?: string; children?: ComponentChildren }) {
  const text = <bdi>{name}</bdi>;
  return (
    <div class="named">
      {href ? <a href={href}>{text}</a> : <strong>{text}</strong>}
      {children && <span class="fine">{children}</span>}
    </div>
  );
}
