import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { AssistantView, LtiPlatform } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { LinkButton } from '../parts/Button';
import { Copy } from '../parts/Copy';
import { EditorForm, EditorPage, type Kind, Opening, type Removal } from '../parts/Editor';
import { Check, items, Select, Text } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Badge, Note } from '../parts/Note';
import { Empty, Page, Section } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';
import { go } from '../router';
import { assistantOptions, loadAssistants, NoAssistants } from './Assistants';

export function Platforms() {
  const platforms = useLoad(async () => (await api('GET /v1/admin/lti-platforms')).platforms ?? []);
  const add = (
    <LinkButton look="primary" icon="plus" href="#/lti/new">
      New platform
    </LinkButton>
  );
  return (
    <Page
      title="LTI platforms"
      lead="Canvas, Moodle and others that open the app inside a course, with the learner known."
      actions={!!platforms.data?.length && add}
    >
      <Table
        label="LTI platforms"
        from={platforms}
        columns={{
          Platform: ({ id, title, issuer }) => (
            <Named name={title} href={`#/lti/${id}`}>
              {issuer}
            </Named>
          ),
          Assistant: ({ assistant }) => assistant,
          Status: ({ enabled, ready }) =>
            enabled ? (
              <Badge tone={ready ? 'good' : 'ask'}>{ready ? 'Ready' : 'Unfinished'}</Badge>
            ) : (
              <Badge>Off</Badge>
            ),
        }}
        empty={
          <Empty icon="school" title="No platforms yet" actions={add}>
            Register an LTI 1.3 platform here, then give it the addresses that Sayso shows you.
          </Empty>
        }
      />
    </Page>
  );
}

const toValues = (saved: LtiPlatform | undefined, assistants: AssistantView[]) => ({
  title: saved?.title ?? '',
  enabled: saved?.enabled ?? true,
  assistant: saved?.assistant ?? assistants[0]?.name ?? '',
  origins: saved?.origins?.join('\n') ?? '',
  issuer: saved?.issuer ?? '',
  auth_url: saved?.auth_url ?? '',
  jwks_url: saved?.jwks_url ?? '',
  client_id: saved?.client_id ?? '',
  deployment_ids: saved?.deployment_ids?.join('\n') ?? '',
  trust_email: saved?.trust_email ?? false,
});

const kind: Kind = { noun: 'platform', list: ['/lti', 'LTI platforms'] };

export function PlatformEditor({ id }: { id: string }) {
  const load = () =>
    Promise.all([
      id === 'new' ? undefined : api('GET /v1/admin/lti-platforms/{id}', { path: { id } }),
      loadAssistants(),
    ]);
  return (
    <Opening kind={kind} load={load}>
      {([initial, assistants]) => <Editor initial={initial} assistants={assistants} />}
    </Opening>
  );
}

function Editor({ initial, assistants }: { initial?: LtiPlatform; assistants: AssistantView[] }) {
  const [saved, setSaved] = useState(initial);
  const form = useForm(toValues(initial, assistants));

  async function save(values: typeof form.values) {
    const body = { ...values, origins: items(values.origins), deployment_ids: items(values.deployment_ids) };
    if (saved) {
      const updated = await api('PUT /v1/admin/lti-platforms/{id}', { path: { id: saved.id }, body });
      setSaved(updated);
      form.reset(toValues(updated, assistants));
    } else {
      go(`/lti/${(await api('POST /v1/admin/lti-platforms', { body })).id}`);
    }
    toast('Platform saved');
  }

  return (
    <EditorPage kind={kind} saved={saved} removal={removal} title={saved?.title ?? 'New LTI platform'}>
      {saved && !saved.ready && (
        <Note tone="ask" title="One step is left">
          <p>
            Enter these addresses in the platform. It then gives you a client id and a deployment id to fill in below.
          </p>
        </Note>
      )}
      {saved && (
        <Section
          title="Enter these in the platform"
          lead="Canvas needs only the last one. The steps for Canvas and Moodle are in docs/lti.md."
        >
          <Copy label="Login URL" text={saved.tool.login_url} />
          <Copy label="Launch and redirect URL" text={saved.tool.launch_url} />
          <Copy label="Public keys URL" text={saved.tool.jwks_url} />
          <Copy label="Canvas configuration URL" text={saved.tool.canvas_config_url} />
        </Section>
      )}
      <EditorForm kind={kind} form={form} onSubmit={save}>
        <Section title="The platform">
          <div class="columns">
            <Text form={form} name="title" label="Name" />
            <Select
              form={form}
              name="assistant"
              label="Assistant"
              options={assistantOptions(assistants)}
              hint={assistants.length === 0 && <NoAssistants />}
            />
          </div>
          <Text
            form={form}
            name="origins"
            kind="code"
            rows={2}
            label="Origins"
            placeholder="https://courses.school.example"
            hint="Where learners use the platform, one a line. Only these may frame the app."
          />
          <Check
            form={form}
            name="trust_email"
            label="Trust the platform’s email addresses"
            hint="Connectors will take them as the learner’s own."
          />
          <Check form={form} name="enabled" label="Switched on" />
        </Section>
        <Section
          title="Registration"
          lead="From the platform’s LTI settings. The two ids can wait until it has Sayso’s addresses, which you get on saving."
        >
          <Text form={form} name="issuer" kind="code" label="Issuer" hint="Moodle calls it the platform ID." />
          <div class="columns">
            <Text form={form} name="auth_url" kind="code" label="Authorization URL" />
            <Text form={form} name="jwks_url" kind="code" label="JWKS URL" />
          </div>
          <div class="columns">
            <Text form={form} name="client_id" kind="code" label="Client id" optional />
            <Text
              form={form}
              name="deployment_ids"
              kind="code"
              rows={2}
              label="Deployment ids"
              optional
              hint="One a line."
            />
          </div>
        </Section>
      </EditorForm>
    </EditorPage>
  );
}

const removal = ({ id, title }: LtiPlatform): Removal => ({
  title: `Remove ${title}?`,
  text: 'Its courses can no longer open the app, and its learners’ conversations end.',
  run: () => api('DELETE /v1/admin/lti-platforms/{id}', { path: { id } }),
});
