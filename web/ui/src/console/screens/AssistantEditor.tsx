import { useState } from 'preact/hooks';
import { api, mistake, sentence } from '../api/client';
import type { AssistantForm, AssistantView, ConnectorView, Providers } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Checks, Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { Note } from '../parts/Note';
import { Declared, Loaded, Page, Section, Unsaved } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go, useLeaveWarning } from '../router';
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

export function AssistantEditor({ id }: { id: string }) {
  const all = useLoad(() =>
    Promise.all([
      id === 'new' ? undefined : api('GET /v1/admin/assistants/{id}', { path: { id } }),
      api('GET /v1/admin/providers'),
      loadConnectors(),
      loadAssistants(),
    ]),
  );
  if (all.data) {
    const [initial, providers, connectors, assistants] = all.data;
    return <Editor initial={initial} providers={providers} connectors={connectors} assistants={assistants} />;
  }
  return (
    <Page title="Assistant" back={['#/assistants', 'Assistants']}>
      <Loaded from={all}>{() => null}</Loaded>
    </Page>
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
  useLeaveWarning(form.changed);
  const delegates = assistantOptions(assistants, saved?.delegates).map(
    ([name, label]) => [name, name === saved?.name ? `${label} (itself)` : label] as const,
  );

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
    <Page
      title={saved ? saved.title || saved.name : 'New assistant'}
      back={['#/assistants', 'Assistants']}
      actions={
        saved && (
          <>
            {!saved.declared && (
              <Button look="wary" onClick={() => remove(saved)}>
                Remove
              </Button>
            )}
            <TryIt of={saved} />
          </>
        )
      }
    >
      {saved?.declared && <Declared />}
      {!!saved?.problems?.length && (
        <Note tone="ask" title={saved.usable ? 'Something needs attention' : 'Learners are not offered this assistant'}>
          {saved.problems.map((problem) => (
            <p key={problem}>{sentence(problem)}</p>
          ))}
        </Note>
      )}
      <Form
        form={form}
        class="editor"
        action={saved?.declared ? undefined : 'Save assistant'}
        onSubmit={save}
        beside={<Unsaved when={form.changed} />}
      >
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
              <Checks form={form} name="delegates" label="May delegate to" options={delegates} />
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
      </Form>
    </Page>
  );
}

const remove = ({ id, name, title }: AssistantView) =>
  confirm({
    title: `Remove ${title || name}?`,
    text: 'Nobody will be able to talk to it. Past conversations stay.',
    action: 'Remove assistant',
    async run() {
      await api('DELETE /v1/admin/assistants/{id}', { path: { id } });
      go('/assistants');
      toast('Assistant removed');
    },
  });
