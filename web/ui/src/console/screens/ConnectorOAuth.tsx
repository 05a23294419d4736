import { useEffect, useState } from 'preact/hooks';
import { api, Refusal } from '../api/client';
import type { ConnectorView } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { Copy } from '../parts/Copy';
import { Check, Select, Text } from '../parts/fields';
import type { FormState } from '../parts/Form';
import { Badge } from '../parts/Note';
import { type ConnectorValues, toEndpoint } from './connectorValues';

const modes = [
  ['', 'None'],
  ['shared', 'One account for the whole workspace'],
  ['learner', 'Each learner connects their own account'],
] as const;

interface Props {
  form: FormState<ConnectorValues>;
  saved?: ConnectorView;
  /** Whether the form still has the saved connector's address and client. */
  asSaved: boolean;
  /** Called when the admin comes back from the authorization server's tab. */
  onReturn(): void;
}

export function ConnectorOAuth(props: Props) {
  const { form, saved } = props;
  return (
    <>
      <div class="columns address">
        <Select form={form} name="oauth.mode" label="OAuth" options={modes} disabled={saved?.declared} />
      </div>
      {form.values['oauth.mode'] && <Client {...props} />}
    </>
  );
}

function Client({ form, saved, asSaved, onReturn }: Props) {
  const [away, setAway] = useState(false);
  const connections = useLoad(() => api('GET /v1/connections'));
  const connection = asSaved ? connections.data?.connections?.find(({ id }) => id === saved?.id) : undefined;
  const disabled = saved?.declared;

  useEffect(() => {
    if (!away) return undefined;
    function returned() {
      setAway(false);
      void connections.reload();
      onReturn();
    }
    addEventListener('focus', returned);
    return () => removeEventListener('focus', returned);
  }, [away, connections, onReturn]);

  function start() {
    if (saved && asSaved) return api('POST /v1/connections/{id}/start', { path: { id: saved.id } });
    const { url, transport, headers, oauth } = toEndpoint(form.values);
    const { mode, client_id, client_secret, scopes } = oauth;
    const body = {
      id: saved?.id,
      name: form.values.name,
      url,
      transport: transport as 'http' | 'sse',
      headers: Object.fromEntries(headers.flatMap(({ name, value }) => (value ? [[name, value]] : []))),
      oauth: { mode: mode as 'shared' | 'learner', client_id, client_secret, scopes },
    };
    return api('POST /v1/admin/connections/start', { body });
  }

  // In another tab, so that this one keeps the form. It opens before the request, while the click still counts.
  async function connect() {
    const tab = open();
    if (!tab) throw new Refusal('The browser blocked the sign-in tab. Allow pop-ups for this site, and try again.');
    tab.opener = null;
    try {
      tab.location.href = (await start()).url;
      setAway(true);
    } catch (error) {
      tab.close();
      throw error;
    }
  }
  const disconnect = (id: string) => api('DELETE /v1/connections/{id}', { path: { id } }).then(connections.reload);

  return (
    <fieldset class="item" aria-label="OAuth client">
      <p class="fine">
        Most servers register Sayso by themselves. Fill in a client only if you registered one by hand.
      </p>
      <div class="columns">
        <Text form={form} name="oauth.client_id" kind="code" label="Client id" optional disabled={disabled} />
        <Text form={form} name="oauth.client_secret" kind="secret" label="Client secret" optional disabled={disabled} />
        <Text form={form} name="oauth.scopes" kind="code" label="Scopes" optional disabled={disabled} />
      </div>
      {saved?.oauth?.keep_client_secret && !form.values['oauth.client_secret'] && (
        <Check form={form} name="oauth.keep_client_secret" label="Keep the stored client secret" disabled={disabled} />
      )}
      {connections.data && <Copy label="Redirect address" text={connections.data.redirect_url} />}
      <div class="row">
        <Button icon="out" busy={form.busy === 'connect'} onClick={() => form.run(connect, 'connect')}>
          {connection?.connected ? 'Connect again' : 'Connect an account'}
        </Button>
        {connection?.connected && (
          <>
            <Button look="quiet" onClick={() => form.run(() => disconnect(connection.id), 'disconnect')}>
              Disconnect
            </Button>
            <Badge tone={connection.needs_access ? 'ask' : 'good'}>
              {connection.needs_access ? 'Needs more access' : 'Connected'}
            </Badge>
          </>
        )}
        <output class="fine">
          {away
            ? 'Finish in the other tab, then come back here.'
            : form.values['oauth.mode'] === 'learner' && 'Your own account lists the tools.'}
        </output>
      </div>
    </fieldset>
  );
}
