import { useState } from 'preact/hooks';
import { api, capital } from '../api/client';
import type { APIKey } from '../api/schema';
import { usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { ShownOnce } from '../parts/Copy';
import { FormDialog } from '../parts/Dialog';
import { Select, Text } from '../parts/fields';
import { useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';
import { type Role, rolesUpTo, useSession } from '../session';

export const lifetimes = [
  ['30', 'In 30 days'],
  ['90', 'In 90 days'],
  ['365', 'In a year'],
  ['0', 'Never'],
] as const;
export const whenOrNever = (at?: string) => (at ? <When at={at} /> : <span class="fine">Never</span>);

export function ApiKeys() {
  const [creating, setCreating] = useState(false);
  const keys = usePages(async (before) => {
    const page = await api('GET /v1/admin/api-keys', { query: { before } });
    return { rows: page.api_keys ?? [], next: page.next };
  });
  const add = (
    <Button look="primary" icon="plus" onClick={() => setCreating(true)}>
      New API key
    </Button>
  );
  const revoke = ({ id, name }: APIKey) =>
    confirm({
      title: `Revoke ${name}?`,
      text: 'Whatever uses this key stops working at once.',
      action: 'Revoke key',
      async run() {
        await api('DELETE /v1/admin/api-keys/{id}', { path: { id } });
        await keys.reload();
        toast('Key revoked');
      },
    });

  return (
    <Page
      title="API keys"
      lead={
        <>
          For scripts and servers. All that this console does is in <a href="/openapi.json">the API</a>.
        </>
      }
      actions={!!keys.data?.length && add}
    >
      <Table
        label="API keys"
        from={keys}
        columns={{
          Key: (key) => (
            <Named name={key.name}>
              ends in {key.hint} · made by {key.creator_email || key.creator}
            </Named>
          ),
          Role: ({ role }) => capital(role),
          'Last used': (key) => whenOrNever(key.last_used_at),
          Expires: (key) => whenOrNever(key.expires_at),
          Actions: (key) => (
            <Button look="small wary" about={key.name} onClick={() => revoke(key)}>
              Revoke
            </Button>
          ),
        }}
        empty={
          <Empty icon="code" title="No API keys yet" actions={add}>
            Make one for each script, with the least role that it needs.
          </Empty>
        }
      />
      {creating && <Create onMade={keys.reload} onClose={() => setCreating(false)} />}
    </Page>
  );
}

function Create({ onMade, onClose }: { onMade(): void; onClose(): void }) {
  const session = useSession();
  const [key, setKey] = useState('');
  const form = useForm({ name: '', role: 'learner' as Role, days: '90' });
  async function create({ days, ...rest }: typeof form.values) {
    setKey((await api('POST /v1/admin/api-keys', { body: { ...rest, expires_in_days: Number(days) } })).key);
    onMade();
  }
  if (key) {
    return (
      <ShownOnce title="Your new API key" label="API key" text={key} onClose={onClose}>
        Send it as <code>Authorization: Bearer …</code>
      </ShownOnce>
    );
  }
  return (
    <FormDialog title="New API key" form={form} action="Create key" onSubmit={create} onClose={onClose}>
      <Text form={form} name="name" label="Name" hint="What will use it." />
      <div class="columns narrow">
        <Select form={form} name="role" label="Role" options={rolesUpTo(session.role)} />
        <Select form={form} name="days" label="Expires" options={lifetimes} />
      </div>
    </FormDialog>
  );
}
