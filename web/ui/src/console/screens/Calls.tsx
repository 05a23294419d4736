import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { CallSummary, CallTimeline } from '../api/schema';
import { useLoad, usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { count, When } from '../parts/format';
import { Badge, Note } from '../parts/Note';
import { Empty, Facts, Loaded, Page, Section } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { ending, loss, span, transports } from './callWords';
import { TimelineChart, TimelineTable } from './Timeline';

const voice = (call: CallSummary) => [call.provider, transports[call.transport ?? '']].filter(Boolean).join(' over ');

function Ending({ call }: { call: CallSummary }) {
  const [text, tone] = ending(call);
  return <Badge tone={tone}>{text}</Badge>;
}

export function Calls() {
  const calls = usePages(
    async (before) => {
      const page = await api('GET /v1/admin/timelines', { query: { before } });
      return { rows: page.calls ?? [], next: page.next };
    },
    { everyMs: 3000 },
  );
  return (
    <Page title="Calls" lead="Live and recent calls. Open one to see how it went; nothing that was said is kept here.">
      <Table
        label="calls"
        from={calls}
        columns={{
          Who: (call) => (
            <Named name={call.email || call.user} href={`#/calls/${call.id}`}>
              <When at={call.started_at} />
            </Named>
          ),
          Assistant: (call) => <Named name={call.assistant}>{voice(call)}</Named>,
          Length: (call) => span(call.reason ? call.length_ms : undefined),
          'First sound': (call) => span(call.first_sound_ms),
          Loss: loss,
          Status: (call) => <Ending call={call} />,
        }}
        empty={
          <Empty icon="voice" title="No calls yet">
            To start one yourself, choose Try it beside an <a href="#/assistants">assistant</a>.
          </Empty>
        }
      />
    </Page>
  );
}

export function Call({ id }: { id: string }) {
  const call = useLoad(() => api('GET /v1/admin/timelines/{id}', { path: { id } }), { everyMs: 2000 });
  return (
    <Page title="Call" back={['#/calls', 'Calls']} actions={call.data && <Ending call={call.data} />}>
      <Loaded from={call}>{(timeline) => <Details call={timeline} />}</Loaded>
    </Page>
  );
}

function Details({ call }: { call: CallTimeline }) {
  const [asTable, setAsTable] = useState(false);
  const delays = (call.marks ?? [])
    .filter((mark) => mark.kind === 'turn' && mark.outcome === 'answered')
    .map((mark) => mark.end_ms! - mark.start_ms)
    .toSorted((a, b) => a - b);
  const middle = (delays.length - 1) / 2;
  const median = delays.length > 0 ? (delays[Math.floor(middle)]! + delays[Math.ceil(middle)]!) / 2 : undefined;
  const figures = {
    Length: span(call.length_ms),
    'To first sound': span(call.first_sound_ms),
    'Median turn delay': span(median && Math.round(median)),
    'Audio lost': loss(call),
  };
  return (
    <>
      <div class="figures call-figures">
        {Object.entries(figures).map(([name, value]) => (
          <p key={name} class="panel">
            <strong>{value}</strong> {name}
          </p>
        ))}
      </div>
      {call.reason === 'node_lost' && (
        <Note tone="ask">The server stopped without warning, so up to the last minute of this call is missing.</Note>
      )}
      {call.marks_left_out > 0 && (
        <Note>This call was too eventful to keep whole: {count(call.marks_left_out, 'later event')} left out.</Note>
      )}
      <Section
        title="Timeline"
        plain={asTable}
        actions={<Button onClick={() => setAsTable(!asTable)}>{asTable ? 'Show chart' : 'Show table'}</Button>}
      >
        {asTable ? <TimelineTable call={call} /> : <TimelineChart call={call} />}
      </Section>
      <Section title="Details">
        <Facts
          of={{
            Who: <bdi>{call.email || call.user}</bdi>,
            Assistant: call.assistant,
            Started: <When at={call.started_at} precise />,
            Voice: [voice(call), call.failovers && `after ${count(call.failovers, 'failover')}`]
              .filter(Boolean)
              .join(', '),
            'Connected in': call.setup_ms === undefined ? 'Not connected' : span(call.setup_ms),
            Frames: `${call.frames_received.toLocaleString()} received, ${call.frames_concealed.toLocaleString()} lost and concealed, ${call.frames_dropped.toLocaleString()} dropped`,
            'Call id': <code>{call.id}</code>,
            'Trace id': call.trace_id && <code>{call.trace_id}</code>,
          }}
        />
      </Section>
    </>
  );
}
