import { useState } from 'preact/hooks';
import { api, mistake, sentence } from '../api/client';
import type { AssistantForm, AssistantView, ConnectorView, Providers } from '../api/schema';
import { EditorForm, EditorPage, type Kind, Opening, type Removal } from '../parts/Editor';
import { Checks, type Options, Text } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Note } from '../parts/Note';
import { Section } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go } from '../router';
import { assistantOptions, loadAssistants, TryIt } from './Assistants';
import { Attachments, type AttachmentValues, roleOptions } from './Attachments';
import { loadConnectors } from './Connectors';
import { Models, Voices } from './Failover';
import { PythonAttachments } from './PythonTools';

const signedIn = ['owner', 'admin', 'learner'];

function toValues(saved: AssistantView | undefined, providers: Providers) {
  const usable = providers.voices?.filter((voice) => voice.usable && !voice.needs_model) ?? [];
  const first = usable[0] ?? providers.voices?.find((voice) => voice.usable);
  return {
    name: saved?.name ?? '',
    title: saved?.title ?? '',
    instructions: saved?.instructions ?? '',
    greeting: saved?.greeting ?? '',
    language: saved?.language ?? 'en',
    'prompts.request': saved?.prompts?.request ?? '',
    'prompts.reminder': saved?.prompts?.reminder ?? '',
    voices: saved ? (saved.voices ?? []) : first ? [{ provider: first.name }] : [],
    models: saved?.models ?? [],
    roles: saved ? (saved.roles ?? roleOptions.map(([role]) => role)) : signedIn,
    delegates: saved?.delegates ?? [],
    attachments: (saved?.attachments ?? []).map(
      ({ connector_id, connector, problem, tools, enabled, roles }): AttachmentValues => ({
        connector_id,
        connector,
        problem,
        whole: !tools?.length,
        tools: tools ?? [],
        enabled: enabled ?? true,
        roles: roles ?? roleOptions.map(([role]) => role),
      }),
    ),
  };
}

export type AssistantValues = ReturnType<typeof toValues>;

function toBody(values: AssistantValues): AssistantForm {
  const { 'prompts.request': request, 'prompts.reminder': reminder, attachments, ...rest } = values;
  return {
    ...rest,
    prompts: { request, reminder },
    attachments: attachments.map(({ connector_id, whole, tools, enabled, roles }, i) => {
      // To the server, no tools would mean all of them.
      if (!whole && tools.length === 0)
        throw mistake(`attachments[${i}]`, 'Tick at least one tool, or detach the connector.');
      return { connector_id, tools: whole ? [] : tools, enabled, roles };
    }),
  };
}

/** As much of an assistant's instructions as a model that may delegate to it is shown. */
const purpose = (assistant?: AssistantView) =>
  assistant && (assistant.instructions?.split('\n')[0]!.slice(0, 200) || 'It has no instructions.');

const kind: Kind = { noun: 'assistant', list: ['/assistants', 'Assistants'] };

export function AssistantEditor({ id }: { id: string }) {
  const load = () =>
    Promise.all([
      id === 'new' ? undefined : api('GET /v1/admin/assistants/{id}', { path: { id } }),
      api('GET /v1/admin/providers'),
      loadConnectors(),
      loadAssistants(),
    ]);
  return (
    <Opening kind={kind} load={load}>
      {([initial, providers, connectors, assistants]) => <Editor {...{ initial, providers, connectors, assistants }} />}
    </Opening>
  );
}

function Editor({
  initial,
  providers,
  connectors,
  assistants,
}: {
  initial?: AssistantView;
  providers: Providers;
  connectors: ConnectorView[];
  assistants: AssistantView[];
}) {
  const [saved, setSaved] = useState(initial);
  const form = useForm(toValues(initial, providers));
  const delegates: Options = assistantOptions(assistants, saved?.delegates).map(([name, label]) => [
    name,
    name === saved?.name ? `${label} (itself)` : label,
    purpose(assistants.find((other) => other.name === name)),
  ]);

  async function save(values: AssistantValues) {
    const body = toBody(values);
    if (saved) {
      const updated = await api('PUT /v1/admin/assistants/{id}', { path: { id: saved.id }, body });
      setSaved(updated);
      form.reset(toValues(updated, providers));
    } else {
      go(`/assistants/${(await api('POST /v1/admin/assistants', { body })).id}`);
    }
    toast('Assistant saved');
  }

  return (
    <EditorPage
      kind={kind}
      saved={saved}
      removal={removal}
      title={saved ? saved.title || saved.name : 'New assistant'}
      actions={saved && <TryIt of={saved} />}
    >
      {!!saved?.problems?.length && (
        <Note tone="ask" title={saved.usable ? 'Something needs attention' : 'Learners are not offered this assistant'}>
          {saved.problems.map((problem) => (
            <p key={problem}>{sentence(problem)}</p>
          ))}
        </Note>
      )}
      <EditorForm kind={kind} form={form} onSubmit={save} readOnly={saved?.declared}>
        <fieldset class="form" disabled={saved?.declared}>
          <Section title="Who it is">
            <div class="columns">
              <Text
                form={form}
                name="name"
                kind="code"
                label="Name"
                disabled={!!saved}
                hint="Used in links. It cannot be changed later."
              />
              <Text form={form} name="title" label="Display name" optional />
              <Text form={form} name="language" kind="code" label="Language" hint="A tag such as en or pt-BR." />
            </div>
            <Text
              form={form}
              name="instructions"
              rows={5}
              label="Instructions"
              optional
              hint="The system prompt. Keep secrets out of it."
            />
            <Text form={form} name="greeting" label="Greeting" optional hint="What it says first." />
            <Checks form={form} name="roles" label="Who may use it" options={roleOptions} />
          </Section>
          <Attachments form={form} connectors={connectors} />
          {delegates.length > 0 && (
            <Section
              title="Delegation"
              lead="It can hand tasks to these assistants, and propose plans for them. Each works with its own connectors, and the learner still approves what they run."
            >
              <Checks
                form={form}
                name="delegates"
                label="May delegate to"
                hint="It chooses by the first line of each one’s instructions, so say there what it is for."
                options={delegates}
              />
            </Section>
          )}
          <Voices form={form} providers={providers.voices ?? []} />
          <Models form={form} providers={providers.models ?? []} />
          <Section
            title="While a card waits"
            lead="What it says aloud. Leave these empty for the built-in sentences in its language."
          >
            <div class="columns">
              <Text form={form} name="prompts.request" label="Request" optional />
              <Text form={form} name="prompts.reminder" label="Reminder" optional />
            </div>
          </Section>
        </fieldset>
        {saved && <PythonAttachments assistant={saved.id} />}
      </EditorForm>
    </EditorPage>
  );
}

const removal = ({ id, name, title }: AssistantView): Removal => ({
  title: `Remove ${title || name}?`,
  text: 'Nobody will be able to talk to it. Past conversations stay.',
  run: () => api('DELETE /v1/admin/assistants/{id}', { path: { id } }),
});
