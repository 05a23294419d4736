import { useState } from 'preact/hooks';
import { administers } from '../../protocol/roles';
import { type Answer, api } from '../api/client';
import type { MCPSecret } from '../api/schema';
import { usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Copy } from '../parts/Copy';
import { Dialog, FormDialog } from '../parts/Dialog';
import { Select, Text } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';
import { useSession } from '../session';
import { lifetimes, whenOrNever } from './ApiKeys';
import { type ClientName, clients } from './mcpClients';

/** An admin sees everyone's secrets here, and any other member their own. */
export function McpServer() {
  const session = useSession();
  const [list, remove] = administers(session.role)
    ? (['GET /v1/admin/mcp-secrets', 'DELETE /v1/admin/mcp-secrets/{id}'] as const)
    : (['GET /v1/mcp-secrets', 'DELETE /v1/mcp-secrets/{id}'] as const);
  const [creating, setCreating] = useState(false);
  const secrets = usePages(async (before) => {
    const page = await api(list, { query: { before } });
    return { rows: page.secrets ?? [], next: page.next };
  });
  const add = (
    <Button look="primary" icon="plus" onClick={() => setCreating(true)}>
      New secret
    </Button>
  );
  const actsAs = ({ creator, creator_email }: MCPSecret) =>
    creator === session.user ? 'you' : creator_email || creator;
  const revoke = (secret: MCPSecret) =>
    confirm({
      title: `Revoke ${secret.name}?`,
      text: `It can no longer act as ${actsAs(secret)}, and its waiting requests are cancelled.`,
      action: 'Revoke secret',
      async run() {
        await api(remove, { path: { id: secret.id } });
        await secrets.reload();
        toast('Secret revoked');
      },
    });

  return (
    <Page
      title="MCP server"
      lead="Let Claude, Cursor or another agent ask your assistants and use their tools. It cannot approve anything: a tool that needs approval waits for you in the app."
      actions={!!secrets.data?.length && add}
    >
      <Table
        label="MCP secrets"
        from={secrets}
        columns={{
          Secret: (secret) => (
            <Named name={secret.name}>
              ends in {secret.hint} · acts as {actsAs(secret)}
            </Named>
          ),
          'Last used': (secret) => whenOrNever(secret.last_used_at),
          Expires: (secret) => whenOrNever(secret.expires_at),
          Actions: (secret) => (
            <Button look="small wary" about={secret.name} onClick={() => revoke(secret)}>
              Revoke
            </Button>
          ),
        }}
        empty={
          <Empty icon="spark" title="No secrets yet" actions={add}>
            Make one for each agent, and you get its settings ready to paste.
          </Empty>
        }
      />
      {creating && <Create onMade={secrets.reload} onClose={() => setCreating(false)} />}
    </Page>
  );
}

const clientOptions = Object.keys(clients).map((name) => [name, name] as const);

function Create({ onMade, onClose }: { onMade(): void; onClose(): void }) {
  const [made, setMade] = useState<Answer<'POST /v1/mcp-secrets'>>();
  const form = useForm({ name: '', client: 'Claude Desktop', days: '90' });
  async function create({ name, days }: typeof form.values) {
    setMade(await api('POST /v1/mcp-secrets', { body: { name, expires_in_days: Number(days) } }));
    onMade();
  }
  if (!made) {
    return (
      <FormDialog title="New MCP secret" form={form} action="Create secret" onSubmit={create} onClose={onClose}>
        <Text form={form} name="name" label="Name" hint="Approval cards say who asks by this name." />
        <Select form={form} name="days" label="Expires" options={lifetimes} />
      </FormDialog>
    );
  }
  const { label, hint, snippet } = clients[form.values.client as ClientName];
  return (
    <Dialog title={`Connect ${made.name}`} onClose={onClose} wide>
      <Copy
        label="Secret"
        text={made.secret}
        hint="Copy it now, alone or in the settings below: it is not shown again."
      />
      <Select form={form} name="client" label="Settings for" options={clientOptions} />
      <Copy label={label} text={snippet(made.url, made.secret)} hint={hint} />
      <div class="form-actions">
        <Button look="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
