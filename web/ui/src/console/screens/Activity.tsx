import { useState } from 'preact/hooks';
import { Arguments } from '../../components/Arguments';
import { ToolName } from '../../components/Literal';
import { api, capital } from '../api/client';
import type { LiveCall, PendingCard } from '../api/schema';
import { useLoad, usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Dialog } from '../parts/Dialog';
import { When } from '../parts/format';
import { Badge } from '../parts/Note';
import { Empty, Facts, Page, Section } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';
import { transports } from './callWords';

const live = { everyMs: 3000 };

export function Activity() {
  return (
    <Page title="Activity" lead="What is happening in this workspace now. It updates by itself.">
      <Pending />
      <Calls />
    </Page>
  );
}

function Pending() {
  const [shown, show] = useState<PendingCard & { email?: string }>();
  const cards = usePages(async (before) => {
    // A card has only its learner's id. The audit log has the address too.
    const [{ approvals, next }, { entries }] = await Promise.all([
      api('GET /v1/admin/approvals', { query: { before } }),
      api('GET /v1/admin/audit', { query: { outcome: 'waiting', limit: 200 } }),
    ]);
    const emails = new Map(entries?.map(({ user, email }) => [user, email]));
    return { rows: approvals?.map((card) => ({ ...card, email: emails.get(card.user) })) ?? [], next };
  }, live);
  return (
    <Section plain title="Waiting for approval" lead="Only the person who was asked can decide.">
      <Table
        label="pending approvals"
        from={cards}
        columns={{
          Tool: (card) => (
            <button class="entry" onClick={() => show(card)}>
              <ToolName of={card} />
            </button>
          ),
          Who: (card) => <bdi>{card.email || card.user}</bdi>,
          Asked: (card) => <When at={card.created_at} />,
        }}
        empty={
          <Empty icon="shield" title="No card is open">
            When an assistant asks to run a tool, the request shows here until it is answered.
          </Empty>
        }
      />
      {shown && (
        <Dialog title="Waiting for approval" onClose={() => show(undefined)} wide>
          <Facts
            of={{
              Tool: <ToolName of={shown} />,
              Who: shown.email || shown.user,
              Asked: <When at={shown.created_at} precise />,
              Expires: <When at={shown.expires_at} precise />,
            }}
          />
          <Arguments json={shown.arguments_json} label="Arguments" />
        </Dialog>
      )}
    </Section>
  );
}

function Calls() {
  const calls = useLoad(async () => (await api('GET /v1/admin/calls')).calls ?? [], live);
  const end = ({ id, email, user }: LiveCall) =>
    confirm({
      title: 'End this call?',
      text: `${email || user} is cut off at once, and the call’s open cards are cancelled.`,
      action: 'End call',
      async run() {
        await api('DELETE /v1/admin/calls/{id}', { path: { id } });
        await calls.reload();
        toast('Call ended');
      },
    });
  return (
    <Section plain title="Live calls">
      <Table
        label="live calls"
        from={calls}
        columns={{
          Who: (call) => <Named name={call.email || call.user} href={`#/calls/${call.id}`} />,
          Assistant: (call) => call.assistant,
          Voice: (call) => [call.provider, transports[call.transport ?? '']].filter(Boolean).join(' over '),
          State: (call) => <Badge>{capital(call.state.replaceAll('_', ' '))}</Badge>,
          Started: (call) => <When at={call.started_at} />,
          Actions: (call) => (
            <Button look="small wary" about={`the call of ${call.email || call.user}`} onClick={() => end(call)}>
              End
            </Button>
          ),
        }}
        empty={
          <Empty icon="voice" title="Nobody is on a call">
            To start one yourself, choose Try it beside an <a href="#/assistants">assistant</a>.
          </Empty>
        }
      />
    </Section>
  );
}
