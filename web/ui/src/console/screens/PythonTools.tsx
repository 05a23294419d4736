import { api, sentence } from '../api/client';
import type { PythonTool, PythonToolForm } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { LinkButton } from '../parts/Button';
import { Switch } from '../parts/fields';
import { count } from '../parts/format';
import { Badge, Note } from '../parts/Note';
import { Empty, Page, Section } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { attempt, toast } from '../parts/Toast';

const summary = ({ description }: PythonTool) => description.split('\n', 1)[0];

function usePythonTools() {
  const tools = useLoad(async () => (await api('GET /v1/admin/python-tools')).tools ?? []);
  const change = ({ id }: PythonTool, body: PythonToolForm, done: string) =>
    attempt(async () => {
      await api('PUT /v1/admin/python-tools/{id}', { path: { id }, body });
      await tools.reload();
      toast(done);
    });
  return [tools, change] as const;
}

/** Says why Python tools are off, if they are. */
export function SandboxNote() {
  const { data } = useLoad(() => api('GET /v1/admin/python-sandbox'));
  if (!data || data.available) return null;
  return (
    <Note tone="ask" title="Python tools are off on this server">
      <p>{sentence(data.reason ?? '')} They never run outside their sandbox. Once it can start, they work again.</p>
    </Note>
  );
}

export function PythonTools() {
  const [tools, change] = usePythonTools();
  const add = (
    <LinkButton look="primary" icon="plus" href="#/python/new">
      New tool
    </LinkButton>
  );
  return (
    <Page
      title="Python tools"
      lead="Functions of your own, run in a sandbox with no network and no files."
      actions={!!tools.data?.length && add}
    >
      <SandboxNote />
      <Table
        label="Python tools"
        from={tools}
        columns={{
          Tool: (tool) => (
            <Named name={tool.name} href={`#/python/${tool.id}`}>
              {summary(tool)}
            </Named>
          ),
          Version: ({ version }) => version,
          'Attached to': ({ attachments }) => count(attachments?.length ?? 0, 'assistant'),
          Approval: ({ require_approval }) =>
            require_approval ? <Badge tone="good">Asks first</Badge> : <Badge tone="ask">Runs freely</Badge>,
          On: (tool) => (
            <Switch
              label={`${tool.name} is on`}
              on={!!tool.enabled}
              onChange={(enabled) => change(tool, { enabled }, `${tool.name} is ${enabled ? 'on' : 'off'}`)}
            />
          ),
        }}
        empty={
          <Empty icon="braces" title="No Python tools yet" actions={add}>
            Write a function with types and a docstring, or ask an assistant in chat to write one for you.
          </Empty>
        }
      />
    </Page>
  );
}

/** The workspace's Python tools, on an assistant's screen. */
export function PythonAttachments({ assistant }: { assistant: string }) {
  const [tools, change] = usePythonTools();
  if (!tools.data?.length) return null;
  function attach(tool: PythonTool, on: boolean) {
    const others = tool.attachments?.filter(({ assistant_id }) => assistant_id !== assistant) ?? [];
    const attachments = on ? [...others, { assistant_id: assistant }] : others;
    return change(tool, { attachments }, `${tool.name} is ${on ? 'attached' : 'detached'}`);
  }
  return (
    <Section title="Python tools" lead="A switch here takes effect at once. Each tool’s own screen says who gets it.">
      {tools.data.map((tool) => (
        <div key={tool.id} class="python-attachment">
          <Named name={tool.name} href={`#/python/${tool.id}`}>
            {tool.enabled ? summary(tool) : 'Switched off'}
          </Named>
          <Switch
            label={`Use ${tool.name}`}
            on={!!tool.attachments?.some(({ assistant_id }) => assistant_id === assistant)}
            onChange={(on) => attach(tool, on)}
          />
        </div>
      ))}
    </Section>
  );
}
