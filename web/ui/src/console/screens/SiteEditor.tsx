import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { AnonymousCaps, AssistantView, PartnerSite } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Copy, ShownOnce } from '../parts/Copy';
import { Check, Checks, items, Text, Tick, Whole } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { Declared, Loaded, Page, Section, Unsaved } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go, useLeaveWarning } from '../router';
import { assistantOptions, loadAssistants, NoAssistants } from './Assistants';
import { SitePreview } from './SitePreview';

const back: [string, string] = ['#/sites', 'Sites'];
const caps: [name: Exclude<keyof AnonymousCaps, 'enabled'>, label: string][] = [
  ['visitors_per_hour', 'New visitors an hour'],
  ['visitors_per_address', 'Of those, from one address'],
  ['calls', 'Calls at once'],
  ['call_seconds', 'Seconds in one call'],
  ['messages_per_visitor', 'Messages an hour, each'],
  ['messages_per_day', 'Messages a day, in all'],
];

const toValues = (saved: PartnerSite | undefined, assistants: AssistantView[]) => ({
  title: saved?.title ?? '',
  enabled: saved?.enabled ?? true,
  origins: saved?.origins?.join('\n') ?? '',
  assistants: saved?.assistants ?? assistants.slice(0, 1).map(({ name }) => name),
  jwks_url: saved?.jwks_url ?? '',
  trust_email: saved?.trust_email ?? false,
  anonymous: saved?.anonymous ?? {},
});

export function SiteEditor({ id }: { id: string }) {
  const all = useLoad(() =>
    Promise.all([id === 'new' ? undefined : api('GET /v1/admin/sites/{id}', { path: { id } }), loadAssistants()]),
  );
  if (all.data) return <Editor initial={all.data[0]} assistants={all.data[1]} />;
  return (
    <Page title="Site" back={back}>
      <Loaded from={all}>{() => null}</Loaded>
    </Page>
  );
}

function Editor({ initial, assistants }: { initial?: PartnerSite; assistants: AssistantView[] }) {
  const [saved, setSaved] = useState(initial);
  const [made, setMade] = useState<PartnerSite>();
  const form = useForm(toValues(initial, assistants));
  const { anonymous } = form.values;
  useLeaveWarning(form.changed);

  async function save(values: typeof form.values) {
    const body = { ...values, origins: items(values.origins) };
    const site = await (saved
      ? api('PUT /v1/admin/sites/{id}', { path: { id: saved.id }, body })
      : api('POST /v1/admin/sites', { body }));
    form.reset(toValues(site, assistants));
    if (saved) setSaved(site);
    if (site.secret) setMade(site);
    else go(`/sites/${site.id}`);
    toast('Site saved');
  }
  const regenerate = (id: string) =>
    confirm({
      title: 'Regenerate the site’s secret?',
      text: 'Its learners are signed out at once, and stay out until its server signs with the new secret.',
      action: 'Regenerate secret',
      run: () => api('POST /v1/admin/sites/{id}/secret', { path: { id } }).then(setMade),
    });
  function secretSeen({ id }: PartnerSite) {
    setMade(undefined);
    if (!saved) go(`/sites/${id}`);
  }

  return (
    <Page
      title={saved?.title ?? 'New site'}
      back={back}
      actions={
        saved &&
        !saved.declared && (
          <Button look="wary" onClick={() => remove(saved)}>
            Remove
          </Button>
        )
      }
    >
      {saved?.declared && <Declared />}
      {saved && (
        <Section
          title="Put it on the site"
          lead="Paste the snippet into each page. The two policy lines matter only if the site sends those headers."
          actions={<SitePreview site={saved} />}
        >
          <Copy label="Snippet" text={saved.snippet} />
          <Copy label="Content-Security-Policy" text={saved.csp} />
          <Copy label="Permissions-Policy" text={saved.permissions_policy} />
          <Copy
            label="Site id"
            text={saved.id}
            hint="The aud claim of the tokens that the site’s server signs. See docs/embedding.md."
          />
        </Section>
      )}
      <Form
        form={form}
        class="editor"
        action={saved?.declared ? undefined : 'Save site'}
        onSubmit={save}
        beside={<Unsaved when={form.changed} />}
      >
        <fieldset class="form" disabled={saved?.declared}>
          <Section title="The site">
            <Text form={form} name="title" label="Name" />
            <Text
              form={form}
              name="origins"
              kind="code"
              rows={2}
              label="Origins"
              placeholder="https://school.example"
              hint="One a line. Only pages on these origins can show the bubble."
            />
            <Checks
              form={form}
              name="assistants"
              label="Assistants"
              options={assistantOptions(assistants, saved?.assistants)}
              hint={assistants.length > 0 ? 'The one ticked first is the default.' : <NoAssistants />}
            />
            <Check form={form} name="enabled" label="Switched on" />
          </Section>
          <Section
            title="Signed-in learners"
            lead="The site’s server vouches for each with a short-lived JWT, signed with a secret from Sayso or with its own keys."
            actions={
              saved &&
              !saved.jwks_url && (
                <Button look="small wary" onClick={() => regenerate(saved.id)}>
                  Regenerate secret
                </Button>
              )
            }
          >
            <Text
              form={form}
              name="jwks_url"
              kind="code"
              label="JWKS URL"
              optional
              hint="Where the site publishes its keys. Leave it empty to use a secret."
            />
            <Check
              form={form}
              name="trust_email"
              label="Trust the site’s email addresses"
              hint="Connectors will take them as the learner’s own."
            />
          </Section>
          <Section title="Anonymous visitors">
            <Tick
              label="Let in visitors who are not signed in"
              hint="They spend your provider credit. They get only assistants and connectors that are opened to them."
              checked={!!anonymous.enabled}
              onChange={(enabled) => form.set({ anonymous: { ...anonymous, enabled } })}
            />
            {anonymous.enabled && (
              <div class="columns thirds">
                {caps.map(([name, label]) => (
                  <Whole
                    key={name}
                    name={`anonymous.${name}`}
                    label={label}
                    placeholder="Default"
                    error={form.error(`anonymous.${name}`)}
                    value={anonymous[name]}
                    onInput={(n) => form.set({ anonymous: { ...anonymous, [name]: n } })}
                  />
                ))}
              </div>
            )}
          </Section>
        </fieldset>
      </Form>
      {made?.secret && (
        <ShownOnce title="The site’s secret" label="Site secret" text={made.secret} onClose={() => secretSeen(made)}>
          The site’s server signs its learners’ tokens with this. Keep it out of the site’s pages.
        </ShownOnce>
      )}
    </Page>
  );
}

const remove = ({ id, title }: PartnerSite) =>
  confirm({
    title: `Remove ${title}?`,
    text: 'Its bubble stops working, and its learners’ conversations end.',
    action: 'Remove site',
    async run() {
      await api('DELETE /v1/admin/sites/{id}', { path: { id } });
      go('/sites');
      toast('Site removed');
    },
  });
