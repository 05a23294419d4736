import { useState } from 'preact/hooks';
import { administers } from '../../protocol/roles';
import { api, capital } from '../api/client';
import type { SessionToken } from '../api/schema';
import { Button } from '../parts/Button';
import { Dialog, FormDialog } from '../parts/Dialog';
import { Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { Badge } from '../parts/Note';
import { toast } from '../parts/Toast';
import { replaceAddress } from '../router';
import { enter, useSession } from '../session';

function open(session: SessionToken) {
  replaceAddress(''); // the screen may be about a record of the workspace being left
  enter(session);
}

export function Workspaces({ onClose }: { onClose(): void }) {
  const session = useSession();
  const [doing, setDoing] = useState<'create' | 'rename'>();
  const form = useForm({});
  const title = session.workspaces?.find(({ name }) => name === session.workspace)?.title ?? '';
  if (doing === 'create') return <Create onClose={onClose} />;
  if (doing === 'rename') return <Rename title={title} onClose={onClose} />;

  const choose = (workspace: string) =>
    workspace === session.workspace
      ? onClose()
      : form.run(async () => open(await api('POST /v1/session/switch', { body: { workspace } })));
  return (
    <Dialog title="Workspaces" onClose={onClose}>
      <p class="fine">Each has its own members, connectors and audit log. Nothing crosses between them.</p>
      <Form form={form} onSubmit={onClose}>
        <ul class="stack">
          {session.workspaces?.map((one) => (
            <li key={one.name}>
              <button type="button" class="rail-item boxed" onClick={() => choose(one.name)}>
                <span>{one.title || one.name}</span>
                {one.name === session.workspace && <Badge tone="good">Current</Badge>}
                <Badge>{capital(one.role)}</Badge>
              </button>
            </li>
          ))}
        </ul>
      </Form>
      <div class="row">
        {session.account?.operator && (
          <Button icon="plus" onClick={() => setDoing('create')}>
            New workspace
          </Button>
        )}
        {administers(session.role) && (
          <Button look="quiet" onClick={() => setDoing('rename')}>
            Rename this one
          </Button>
        )}
      </div>
    </Dialog>
  );
}

function Create({ onClose }: { onClose(): void }) {
  const form = useForm({ name: '', title: '' });
  return (
    <FormDialog
      title="New workspace"
      form={form}
      action="Create workspace"
      onClose={onClose}
      onSubmit={async (body) => open(await api('POST /v1/workspaces', { body }))}
    >
      <Text
        form={form}
        name="name"
        kind="code"
        label="Name"
        hint="Connectors see it as the workspace’s id. It cannot be changed later."
      />
      <Text form={form} name="title" label="Display name" optional />
    </FormDialog>
  );
}

function Rename({ title, onClose }: { title: string; onClose(): void }) {
  const { reload } = useSession();
  const form = useForm({ title });
  async function save(body: { title: string }) {
    await api('PUT /v1/admin/workspace', { body });
    await reload();
    onClose();
    toast('Workspace renamed');
  }
  return (
    <FormDialog title="Rename the workspace" form={form} action="Rename" onClose={onClose} onSubmit={save}>
      <Text form={form} name="title" label="Display name" />
    </FormDialog>
  );
}
