import { api, download } from '../api/client';
import type { Account as Person } from '../api/schema';
import { setToken } from '../api/token';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Badge } from '../parts/Note';
import { Page, Section } from '../parts/Page';
import { Table } from '../parts/Table';
import { attempt, toast } from '../parts/Toast';
import { useSession } from '../session';
import { PASSWORD_HINT } from './Door';

const blank = { current_password: '', new_password: '' };

async function link() {
  const { url } = (await api('POST /v1/session/oidc')) as { url: string };
  location.assign(url);
}

const leave = (workspace: string) =>
  confirm({
    title: `Leave ${workspace}?`,
    text: 'You will need a new invitation to come back.',
    action: 'Leave workspace',
    async run() {
      await api('POST /v1/session/leave');
      setToken(null);
    },
  });

export function Account({ account }: { account: Person }) {
  const { workspace } = useSession();
  const oidc = useLoad(() => api('GET /v1/auth/methods')).data?.oidc;
  const sessions = useLoad(async () => (await api('GET /v1/sessions')).sessions ?? []);
  const form = useForm(blank);

  async function change(body: typeof blank) {
    await api('POST /v1/session/password', { body });
    form.reset(blank);
    toast('Password changed');
    await sessions.reload();
  }
  const end = (id: string) => attempt(() => api('DELETE /v1/sessions/{id}', { path: { id } }).then(sessions.reload));

  return (
    <Page
      title="Your account"
      lead={[account.name, account.email].filter(Boolean).join(' · ')}
      actions={
        <>
          <Button icon="save" onClick={() => attempt(() => download('GET /v1/me/export', {}, 'my-data.json'))}>
            Download your data
          </Button>
          <Button look="wary" onClick={() => leave(workspace)}>
            Leave this workspace
          </Button>
        </>
      }
    >
      {account.has_password && (
        <Section title="Password" lead="Changing it signs you out everywhere else.">
          <Form form={form} action="Change password" onSubmit={change}>
            <div class="columns">
              <Text
                form={form}
                name="current_password"
                kind="password"
                label="Current password"
                autocomplete="current-password"
              />
              <Text
                form={form}
                name="new_password"
                kind="password"
                label="New password"
                autocomplete="new-password"
                hint={PASSWORD_HINT}
              />
            </div>
          </Form>
        </Section>
      )}
      {oidc && (
        <Section
          title="Single sign-on"
          lead={
            account.has_oidc
              ? `You can sign in with ${oidc.label}.`
              : `Link this account, and you can sign in with ${oidc.label}.`
          }
          actions={!account.has_oidc && <Button onClick={() => attempt(link)}>Link account</Button>}
        />
      )}
      <Section plain title="Where you are signed in">
        <Table
          label="sessions"
          from={sessions}
          empty={null}
          columns={{
            Session: (session) => (
              <>
                Signed in <When at={session.created_at} />
              </>
            ),
            'Last used': (session) => <When at={session.last_used_at} />,
            Actions: ({ id, current }) =>
              current ? (
                <Badge tone="good">This browser</Badge>
              ) : (
                <Button look="small wary" onClick={() => end(id)}>
                  End session
                </Button>
              ),
          }}
        />
      </Section>
    </Page>
  );
}
