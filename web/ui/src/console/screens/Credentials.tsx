import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { Credential } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { FormDialog } from '../parts/Dialog';
import { items, Select, Text } from '../parts/fields';
import { useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';

export const loadCredentials = async () => (await api('GET /v1/credentials')).credentials ?? [];

const HOSTS = 'It is sent to these hosts and nowhere else. Put commas between them.';
const scopes = [
  ['shared', 'Shared: used for everyone’s calls'],
  ['personal', 'Personal: used only for my own calls'],
] as const;

export function Credentials() {
  const credentials = useLoad(loadCredentials);
  const [open, setOpen] = useState<'new' | { rotate: Credential } | { hosts: Credential }>();
  const dialog = { onSaved: credentials.reload, onClose: () => setOpen(undefined) };
  const add = (
    <Button look="primary" icon="plus" onClick={() => setOpen('new')}>
      New credential
    </Button>
  );
  const remove = ({ id, name, used_by }: Credential) =>
    confirm({
      title: `Delete ${name}?`,
      text: used_by?.length
        ? `It is named in the headers of ${used_by.join(', ')}. Take it out of them first.`
        : 'No connector uses it. Its value cannot be recovered.',
      action: 'Delete credential',
      async run() {
        await api('DELETE /v1/credentials/{id}', { path: { id } });
        await credentials.reload();
        toast('Credential deleted');
      },
    });

  return (
    <Page
      title="Credentials"
      lead="Keys and tokens for connectors’ headers. Entered once, stored encrypted, and never shown again."
      actions={!!credentials.data?.length && add}
    >
      <Table
        label="credentials"
        from={credentials}
        columns={{
          Credential: ({ name, shared }) => <Named name={name}>{shared ? 'Shared' : 'Personal'}</Named>,
          'Sent to': ({ hosts }) => hosts?.join(', ') || <span class="fine">No host yet</span>,
          'Used by': ({ used_by }) => used_by?.join(', ') || <span class="fine">Nothing</span>,
          Entered: (credential) => <When at={credential.rotated_at} />,
          Actions: (credential) => (
            <>
              <Button look="small" about={credential.name} onClick={() => setOpen({ rotate: credential })}>
                Rotate
              </Button>
              <Button look="small" about={`of ${credential.name}`} onClick={() => setOpen({ hosts: credential })}>
                Hosts
              </Button>
              <Button look="small wary" about={credential.name} onClick={() => remove(credential)}>
                Delete
              </Button>
            </>
          ),
        }}
        empty={
          <Empty icon="key" title="No credentials yet" actions={add}>
            If an MCP server needs a key, store it here, then pick it in the connector’s headers.
          </Empty>
        }
      />
      {open === 'new' && <NewCredential {...dialog} />}
      {typeof open === 'object' &&
        ('rotate' in open ? <Rotate {...dialog} of={open.rotate} /> : <Hosts {...dialog} of={open.hosts} />)}
    </Page>
  );
}

interface Props {
  onSaved(credential: Credential): unknown;
  onClose(): void;
}

const finish =
  ({ onSaved, onClose }: Props, news: string) =>
  async (credential: Credential) => {
    await onSaved(credential);
    onClose();
    toast(news);
  };

export function NewCredential(props: Props & { host?: string }) {
  const form = useForm({ name: '', value: '', hosts: props.host ?? '', scope: 'shared' });
  const save = ({ name, value, hosts, scope }: typeof form.values) =>
    api('POST /v1/credentials', { body: { name, value, hosts: items(hosts), shared: scope === 'shared' } }).then(
      finish(props, 'Credential stored'),
    );
  return (
    <FormDialog title="New credential" form={form} action="Store credential" onSubmit={save} onClose={props.onClose}>
      <Text form={form} name="name" kind="code" label="Name" placeholder="records-key" />
      <Text
        form={form}
        name="value"
        kind="secret"
        label="Value"
        hint="The key alone, without “Bearer”. Nobody will see it again, not even you."
      />
      <Text
        form={form}
        name="hosts"
        kind="code"
        label="Hosts"
        optional
        placeholder="mcp.school.example"
        hint={`${HOSTS} You can add one later, when you test a connector.`}
      />
      <Select form={form} name="scope" label="Whose it is" options={scopes} />
    </FormDialog>
  );
}

function Rotate({ of: { id, name, hosts }, ...props }: Props & { of: Credential }) {
  const form = useForm({ value: '', hosts: hosts?.join(', ') ?? '' });
  const save = (values: typeof form.values) =>
    api('POST /v1/credentials/{id}/rotate', { path: { id }, body: { ...values, hosts: items(values.hosts) } }).then(
      finish(props, 'Credential rotated'),
    );
  return (
    <FormDialog title={`Rotate ${name}`} form={form} action="Replace value" onSubmit={save} onClose={props.onClose}>
      <Text
        form={form}
        name="value"
        kind="secret"
        label="New value"
        hint="The next request uses it, in live calls too."
      />
      <Text form={form} name="hosts" label="Hosts" hint={HOSTS} />
    </FormDialog>
  );
}

function Hosts({ of: { id, name, hosts }, ...props }: Props & { of: Credential }) {
  const form = useForm({ hosts: hosts?.join(', ') ?? '' });
  const save = (values: typeof form.values) =>
    api('PUT /v1/credentials/{id}/hosts', { path: { id }, body: { hosts: items(values.hosts) } }).then(
      finish(props, 'Hosts saved'),
    );
  return (
    <FormDialog title={`Where ${name} may go`} form={form} action="Save hosts" onSubmit={save} onClose={props.onClose}>
      <Text
        form={form}
        name="hosts"
        kind="code"
        label="Hosts"
        hint={`${HOSTS} Only whoever entered its value may add one.`}
      />
    </FormDialog>
  );
}
