import { useState } from 'preact/hooks';
import { Arguments } from '../../components/Arguments';
import { Literal, ToolName } from '../../components/Literal';
import { api, download, queryString } from '../api/client';
import type { LogEntry } from '../api/schema';
import { usePages } from '../api/useLoad';
import { Button, LinkButton } from '../parts/Button';
import { Dialog } from '../parts/Dialog';
import { When } from '../parts/format';
import { Badge, type Tone } from '../parts/Note';
import { Empty, Facts, Page } from '../parts/Page';
import { Table } from '../parts/Table';
import { attempt } from '../parts/Toast';
import { AuditFilters, decisions, outcomes, toQuery } from './AuditFilters';

const tones: Record<string, Tone> = { succeeded: 'good', failed: 'bad', waiting: 'ask', unknown: 'ask' };

export function Audit({ query }: { query: URLSearchParams }) {
  const filter = toQuery(query);
  const key = queryString(filter);
  const [shown, show] = useState<LogEntry>();
  const [exporting, setExporting] = useState('');
  const entries = usePages(
    async (before) => {
      const page = await api('GET /v1/admin/audit', { query: { ...filter, before } });
      return { rows: page.entries ?? [], next: page.next };
    },
    { key },
  );

  async function save(format: 'csv' | 'jsonl') {
    setExporting(format);
    const name = `audit-${new Date().toISOString().slice(0, 10)}.${format}`;
    await attempt(() => download('GET /v1/admin/audit/export', { ...filter, format }, name));
    setExporting('');
  }

  return (
    <Page
      title="Audit log"
      lead="Every tool call and admin change, newest first. An export holds all that the filters match."
      actions={
        <>
          <Button icon="save" busy={exporting === 'csv'} onClick={() => save('csv')}>
            Export CSV
          </Button>
          <Button icon="save" busy={exporting === 'jsonl'} onClick={() => save('jsonl')}>
            Export JSON Lines
          </Button>
        </>
      }
    >
      <AuditFilters query={query} onSame={entries.reload} />
      <Table
        label="audit entries"
        from={entries}
        columns={{
          What: (entry) => (
            <button class="entry" onClick={() => show(entry)}>
              <What entry={entry} />
            </button>
          ),
          Who: (entry) => <bdi>{entry.email || entry.user}</bdi>,
          Decision: (entry) => entry.decision && decisions[entry.decision],
          Outcome: (entry) => <Outcome entry={entry} />,
          When: (entry) => <When at={entry.at} />,
        }}
        empty={
          key ? (
            <Empty
              icon="list"
              title="Nothing matches"
              actions={<LinkButton href="#/audit">Show everything</LinkButton>}
            >
              Names must match exactly. Try fewer filters or a longer period.
            </Empty>
          ) : (
            <Empty icon="list" title="Nothing has happened yet">
              Each tool call will appear here with its arguments and who approved it.
            </Empty>
          )
        }
      />
      {shown && <Detail entry={shown} onClose={() => show(undefined)} />}
    </Page>
  );
}

function What({ entry }: { entry: LogEntry }) {
  if (entry.kind === 'tool') return <ToolName of={{ tool: entry.tool ?? '', connector: entry.connector ?? '' }} />;
  return (
    <span class="tool-name">
      <code>{entry.action}</code> <Literal text={entry.target ?? ''} />
    </span>
  );
}

function Outcome({ entry: { outcome } }: { entry: LogEntry }) {
  return outcome ? <Badge tone={tones[outcome]}>{outcomes[outcome]}</Badge> : null;
}

function Detail({ entry, onClose }: { entry: LogEntry; onClose(): void }) {
  const isTool = entry.kind === 'tool';
  return (
    <Dialog title={isTool ? 'Tool call' : 'Admin change'} onClose={onClose} wide>
      <Facts
        of={{
          What: <What entry={entry} />,
          Email: entry.email && <Literal text={entry.email} />,
          'User id': <Literal text={entry.user} />,
          When: <When at={entry.at} precise />,
          Assistant: entry.assistant,
          'Outside agent': entry.outside_agent && <Literal text={entry.outside_agent} />,
          Decision: entry.decision && decisions[entry.decision],
          Outcome: entry.outcome && <Outcome entry={entry} />,
        }}
      />
      {entry.arguments_json && (isTool || entry.arguments_json !== '{}') && (
        <Arguments json={entry.arguments_json} label={isTool ? 'Arguments' : 'Details'} />
      )}
      {entry.result && (
        <div>
          <p class="caption">Result</p>
          <section class="well" aria-label="Result" tabIndex={0}>
            <Literal text={entry.result} />
          </section>
        </div>
      )}
    </Dialog>
  );
}
