import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { ConnectorTest, ConnectorView } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { EditorForm, EditorPage, type Kind, Opening, type Removal } from '../parts/Editor';
import { Check, Select, Text, Whole } from '../parts/fields';
import { useForm } from '../parts/Form';
import { count } from '../parts/format';
import { Note } from '../parts/Note';
import { Loaded, Section } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go } from '../router';
import { ConnectorHeaders } from './ConnectorHeaders';
import { ConnectorOAuth } from './ConnectorOAuth';
import { explain } from './Connectors';
import { ConnectorTools } from './ConnectorTools';
import { type ConnectorValues, endpointKey, filledHeaders, toBody, toEndpoint, toValues } from './connectorValues';
import { loadCredentials } from './Credentials';
import { TestResult } from './TestResult';
import { ToolReview } from './ToolReview';

const transports = [
  ['http', 'Streamable HTTP'],
  ['sse', 'SSE (older servers)'],
] as const;

const kind: Kind = { noun: 'connector', list: ['/connectors', 'Connectors'] };

export function ConnectorEditor({ id }: { id: string }) {
  const load = async () =>
    id === 'new' ? {} : { saved: await api('GET /v1/admin/connectors/{id}', { path: { id } }) };
  return (
    <Opening kind={kind} load={load}>
      {({ saved }) => <Editor saved={saved} />}
    </Opening>
  );
}

function Editor({ saved }: { saved?: ConnectorView }) {
  const form = useForm(toValues(saved));
  const [test, setTest] = useState<ConnectorTest & { of: string }>();
  const credentials = useLoad(loadCredentials);
  const listed = useLoad(async () => saved && api('GET /v1/admin/connectors/{id}/tools', { path: { id: saved.id } }));

  const { values } = form;
  const disabled = saved?.declared;
  const endpoint = endpointKey(values);
  const asSaved = !!saved && endpoint === endpointKey(toValues(saved));
  const current = test?.of === endpoint ? test : undefined;
  const health = listed.data?.health ?? saved?.health;
  const tools = test?.ok ? test.tools : listed.data?.tools;

  async function runTest(of: ConnectorValues) {
    form.set({ headers: filledHeaders(of) }); // so that an error's index is its row
    const result = await api('POST /v1/admin/connector-tests', {
      body: { connector_id: saved?.id, name: of.name, ...toEndpoint(of) },
    });
    setTest({ ...result, of: endpointKey(of) });
    if (asSaved) void listed.reload();
    return result.ok;
  }
  const testNow = () => form.run(() => runTest(values), 'test');

  async function save(of: ConnectorValues) {
    const body = toBody(of);
    // Always afresh, since the server forgets a passed test after a while.
    if (!asSaved && !(await runTest(of))) return;
    form.set({ headers: filledHeaders(of) });
    await (saved
      ? api('PUT /v1/admin/connectors/{id}', { path: { id: saved.id }, body })
      : api('POST /v1/admin/connectors', { body }));
    go('/connectors');
    toast(saved ? 'Connector saved' : 'Connector saved. Next, attach it to an assistant');
  }

  return (
    <EditorPage kind={kind} saved={saved} removal={removal} title={saved ? saved.title || saved.name : 'New connector'}>
      {health?.message && !test && (
        <Note tone="ask" title={health.state === 'down' ? 'This connector is failing' : undefined}>
          <p>{explain(health.message)}</p>
        </Note>
      )}
      {saved && (
        <ToolReview
          connector={saved.id}
          tools={listed.data?.tools ?? []}
          onReviewed={() => listed.reload().then(() => setTest(undefined))}
        />
      )}
      <EditorForm kind={kind} form={form} onSubmit={save} readOnly={disabled}>
        <Section title="What it is">
          <div class="columns">
            <Text
              form={form}
              name="name"
              kind="code"
              label="Name"
              disabled={disabled}
              hint="Shown on approval cards. Letters, digits, - and _."
            />
            <Text form={form} name="title" label="Display name" optional disabled={disabled} />
          </div>
          <Text
            form={form}
            name="description"
            rows={2}
            label="Description"
            optional
            disabled={disabled}
            hint="Tells the model what this connector is for."
          />
          <Check form={form} name="enabled" label="Switched on" disabled={disabled} />
        </Section>

        <Section title="Connection" lead="A new address, transport or header is saved only once it has passed a test.">
          <div class="columns address">
            <Text
              form={form}
              name="url"
              kind="code"
              label="URL"
              placeholder="https://mcp.school.example/mcp"
              disabled={disabled}
            />
            <Select form={form} name="transport" label="Transport" options={transports} disabled={disabled} />
          </div>
          <ConnectorHeaders form={form} credentials={credentials} disabled={disabled} />
          <ConnectorOAuth form={form} saved={saved} asSaved={asSaved} onReturn={testNow} />
          <div class="row">
            <Button look="tinted" icon="plug" busy={form.busy === 'test'} onClick={testNow}>
              Test connection
            </Button>
            {test && !current && <span class="fine">The values have changed since the last test.</span>}
          </div>
          {current && <TestResult test={current} values={values} credentials={credentials} onMended={testNow} />}
        </Section>

        <Section
          title="Tools and approval"
          lead="An allowed tool shows the learner a card before it runs, unless you tick it to run without approval."
        >
          {saved && !test?.ok ? (
            <Loaded from={listed}>
              {() => <ConnectorTools form={form} tools={tools ?? []} flags disabled={disabled} />}
            </Loaded>
          ) : (
            <ConnectorTools form={form} tools={tools ?? []} flags={asSaved} disabled={disabled} />
          )}
        </Section>

        <Section title="Limits">
          <fieldset class="form" disabled={disabled}>
            <Whole
              name="timeout_seconds"
              label="Timeout in seconds"
              optional
              hint="For one run of a tool. If empty, the server’s limit."
              error={form.error('timeout_seconds')}
              value={values.timeout_seconds}
              onInput={(timeout_seconds) => form.set({ timeout_seconds })}
            />
            <Check
              form={form}
              name="allow_anonymous"
              label="Offer its tools to anonymous visitors"
              hint="Anyone who can open a site’s bubble could then approve and run them, with the shared credentials."
            />
          </fieldset>
        </Section>
      </EditorForm>
    </EditorPage>
  );
}

async function removal({ id, name }: ConnectorView): Promise<Removal> {
  const { assistants, grants } = await api('GET /v1/admin/connectors/{id}/uses', { path: { id } });
  return {
    title: `Remove ${name}?`,
    name,
    text: (
      <>
        <p>{assistants?.length ? 'It will be detached from these assistants:' : 'No assistant uses it.'}</p>
        {!!assistants?.length && (
          <ul class="bullets">
            {assistants.map((assistant) => (
              <li key={assistant.id}>
                {assistant.title || assistant.name}{' '}
                <span class="fine">
                  {assistant.tools?.length ? count(assistant.tools.length, 'tool') : 'all tools'}
                </span>
              </li>
            ))}
          </ul>
        )}
        {grants > 0 && <p>{count(grants, 'approval')} for a whole conversation will end.</p>}
      </>
    ),
    run: () => api('DELETE /v1/admin/connectors/{id}', { path: { id }, query: { confirm: name } }),
  };
}
