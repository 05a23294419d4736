import { useMemo, useState } from 'preact/hooks';
import { Literal } from '../../components/Literal';
import { sentence } from '../api/client';
import type { ConnectorTool } from '../api/schema';
import { Button } from '../parts/Button';
import { Dialog } from '../parts/Dialog';
import { Dropdown, tidy, verbatim } from '../parts/fields';
import { count } from '../parts/format';
import { Badge } from '../parts/Note';
import { ToolDefinition } from './ToolReview';

/** Only this many rows are in the page at once, however many tools there are. */
const PAGE = 25;
const SUMMARY_LENGTH = 300;

export interface Column {
  label: string;
  ticked: string[];
  onChange(ticked: string[]): void;
  /** Whether the column means anything for a tool. */
  applies?(name: string): boolean;
  locked?: boolean;
}

const views: Record<string, [label: string, shows: (tool: ConnectorTool, ticked: Set<string>) => boolean]> = {
  all: ['All tools', () => true],
  ticked: ['Ticked', ({ name }, ticked) => ticked.has(name)],
  unticked: ['Not ticked', ({ name }, ticked) => !ticked.has(name)],
  unsupported: ['Not on every voice', ({ unsupported }) => !!unsupported?.length],
};

interface Props {
  tools: ConnectorTool[];
  columns: Column[];
  /** Whether to mark the tools that are new or changed. */
  flags?: boolean;
  disabled?: boolean;
}

export function ToolChecklist({ tools, columns, flags, disabled }: Props) {
  // A view goes by the ticks as they were when it was chosen, so that no row vanishes from under the pointer.
  const [find, setFind] = useState({ text: '', view: 'all', ticked: new Set<string>(), page: 0 });
  const [opened, open] = useState<ConnectorTool>();
  const sets = columns.map(({ ticked }) => new Set(ticked));
  const texts = useMemo(() => tools.map(({ name, description }) => `${name}\n${description}`.toLowerCase()), [tools]);
  const wanted = tidy(find.text).toLowerCase();
  const found = tools.filter((tool, i) => texts[i]!.includes(wanted) && views[find.view]![1](tool, find.ticked));
  const start = Math.min(find.page, Math.max(0, Math.ceil(found.length / PAGE) - 1)) * PAGE;

  function box({ label, applies, locked, onChange }: Column, ticked: Set<string>, names: string[], about: string) {
    const changeable = applies ? names.filter(applies) : names;
    const on = changeable.filter((name) => ticked.has(name)).length;
    return (
      <input
        type="checkbox"
        aria-label={`${label}: ${about}`}
        checked={on > 0 && on === changeable.length}
        indeterminate={on > 0 && on < changeable.length}
        disabled={disabled || locked || changeable.length === 0}
        onChange={({ currentTarget: { checked } }) => {
          const next = new Set(ticked);
          for (const name of changeable) next[checked ? 'add' : 'delete'](name);
          onChange([...next]);
        }}
      />
    );
  }

  if (tools.length === 0) return <p class="fine">There are no tools to choose from.</p>;
  const foundNames = found.map(({ name }) => name);
  return (
    <div class="checklist">
      <div class="checklist-find">
        <input
          {...verbatim}
          class="input"
          type="search"
          aria-label="Find a tool"
          placeholder="Find a tool"
          value={find.text}
          onInput={(event) => setFind({ ...find, text: event.currentTarget.value, page: 0 })}
          onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
        />
        <Dropdown
          aria-label="Show"
          value={find.view}
          options={Object.entries(views).map(([view, [label]]) => [view, label])}
          onChange={(view) => setFind({ ...find, view, ticked: sets[0]!, page: 0 })}
        />
      </div>
      <table aria-label="Tools">
        <thead>
          <tr>
            <th scope="col">
              <output>
                {found.length === tools.length
                  ? count(tools.length, 'tool')
                  : `${found.length} of ${count(tools.length, 'tool')}`}
              </output>
            </th>
            {columns.map((column, i) => (
              <th key={column.label} scope="col">
                <label>
                  {column.label}
                  {box(column, sets[i]!, foundNames, 'every tool found')}
                </label>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {found.slice(start, start + PAGE).map((tool) => (
            <tr key={tool.name}>
              <td>
                <Summary tool={tool} flags={flags} onOpen={() => open(tool)} />
              </td>
              {columns.map((column, i) => (
                <td key={column.label}>
                  <label>{box(column, sets[i]!, [tool.name], tool.name)}</label>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {found.length > PAGE && (
        <div class="pager">
          <Button look="small" disabled={start === 0} onClick={() => setFind({ ...find, page: start / PAGE - 1 })}>
            Previous
          </Button>
          <output class="fine">
            {start + 1} to {Math.min(start + PAGE, found.length)}
          </output>
          <Button
            look="small"
            disabled={start + PAGE >= found.length}
            onClick={() => setFind({ ...find, page: start / PAGE + 1 })}
          >
            Next
          </Button>
        </div>
      )}
      {opened && (
        <Dialog title="Tool definition" onClose={() => open(undefined)} wide>
          <ToolDefinition tool={opened} />
        </Dialog>
      )}
    </div>
  );
}

function Summary({ tool, flags, onOpen }: { tool: ConnectorTool; flags?: boolean; onOpen(): void }) {
  return (
    <>
      <button type="button" class="entry" onClick={onOpen}>
        <code>
          <Literal text={tool.name} />
        </code>
      </button>{' '}
      {flags && tool.review !== 'reviewed' && <Badge tone="ask">{tool.review === 'new' ? 'New' : 'Changed'}</Badge>}
      <p class="fine brief">
        <Literal text={tool.description.slice(0, SUMMARY_LENGTH)} />
      </p>
      {tool.unsupported?.map(({ provider, label, reason }) => (
        <p key={provider} class="unsupported">
          Not on {label}: {sentence(reason)}
        </p>
      ))}
    </>
  );
}
