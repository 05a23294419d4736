import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { AnonymousCaps, AssistantView, PartnerSite } from '../api/schema';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Copy, ShownOnce } from '../parts/Copy';
import { EditorForm, EditorPage, type Kind, Opening, type Removal } from '../parts/Editor';
import { Check, Checks, items, Text, Tick, Whole } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Section } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go } from '../router';
import { assistantOptions, loadAssistants, NoAssistants } from './Assistants';
import { SitePreview } from './SitePreview';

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

const kind: Kind = { noun: 'site', list: ['/sites', 'Sites'] };

export function SiteEditor({ id }: { id: string }) {
  const load = () =>
    Promise.all([id === 'new' ? undefined : api('GET /v1/admin/sites/{id}', { path: { id } }), loadAssistants()]);
  return (
    <Opening kind={kind} load={load}>
      {([initial, assistants]) => <Editor initial={initial} assistants={assistants} />}
    </Opening>
  );
}

function Editor({ initial, assistants }: { initial?: PartnerSite; assistants: AssistantView[] }) {
  const [saved, setSaved] = useState(initial);
  const [made, setMade] = useState<PartnerSite>();
  const form = useForm(toValues(initial, assistants));
  const { anonymous } = form.values;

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
    <EditorPage kind={kind} saved={saved} removal={removal} title={saved?.title ?? 'New site'}>
      {saved && (
        <Section
          title="Put it on the site"
          lead="Paste the snippet into each page. The two policy lines matter only if the site sends those headers."
          actions={<SitePreview site={saved} />}
        >
          <Copy
            label="Snippet"
            text={saved.snippet}
            hint="The site’s server must answer token-url with a JWT for whoever is signed in. docs/embedding.md has the code."
          />
          <Copy label="Content-Security-Policy" text={saved.csp} />
          <Copy label="Permissions-Policy" text={saved.permissions_policy} />
          <Copy label="Site id" text={saved.id} hint="The aud claim of the tokens that the site’s server signs." />
        </Section>
      )}
      <EditorForm kind={kind} form={form} onSubmit={save} readOnly={saved?.declared}>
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
      </EditorForm>
      {made?.secret && (
        <ShownOnce title="The site’s secret" label="Site secret" text={made.secret} onClose={() => secretSeen(made)}>
          The site’s server signs its learners’ tokens with this. Keep it out of the site’s pages.
        </ShownOnce>
      )}
    </EditorPage>
  );
}

const removal = ({ id, title }: PartnerSite): Removal => ({
  title: `Remove ${title}?`,
  text: 'Its bubble stops working, and its learners’ conversations end.',
  run: () => api('DELETE /v1/admin/sites/{id}', { path: { id } }),
});
