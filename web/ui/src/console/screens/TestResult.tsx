import { useLayoutEffect, useRef } from 'preact/hooks';
import { api } from '../api/client';
import type { ConnectorTest, Credential } from '../api/schema';
import type { Loading } from '../api/useLoad';
import { Button } from '../parts/Button';
import { tidy } from '../parts/fields';
import { count } from '../parts/format';
import { Note } from '../parts/Note';
import { attempt } from '../parts/Toast';
import { credentialsIn } from './ConnectorHeaders';
import { explain, hostOf } from './Connectors';
import type { ConnectorValues } from './connectorValues';

const causes: Record<string, [title: string, mend: string]> = {
  unauthorized: [
    'The server did not accept the sign-in (401)',
    'Add an Authorization header with a current key, or choose OAuth if the server uses it.',
  ],
  forbidden: [
    'The server refused access (403)',
    'The key may lack a permission, or the server may accept only certain addresses.',
  ],
  redirect: [
    'The address redirects',
    'Sayso follows no redirect, since headers would go with it. If you trust the new address, enter it as the URL.',
  ],
  not_mcp: ['This is not an MCP server', 'Check the path, which often ends in /mcp or /sse, and the transport.'],
  blocked: [
    'This address is blocked',
    'Connectors must be public and use https. For a private one, whoever runs Sayso adds its IP address to network.allow, or to SAYSO_NETWORK_ALLOW, and restarts the server.',
  ],
  tls: [
    'The secure connection failed',
    'The server needs a current certificate for this host name, from an authority that Sayso’s machine trusts.',
  ],
  timeout: [
    'The server did not answer in time',
    'Check that it is running, and that no firewall drops requests from Sayso’s machine.',
  ],
  unreachable: ['The server cannot be reached', 'Check the host name and port, and that the server is running.'],
  credential_missing: ['A credential is missing', 'Pick one that exists, or store a new one under that name.'],
  credential_host: ['A credential may not go to this host', 'Agree only if you trust this host with the secret.'],
  oauth_required: ['An account must be connected', 'Choose a kind of OAuth above, then Connect an account.'],
};

interface Props {
  test: ConnectorTest;
  values: ConnectorValues;
  credentials: Loading<Credential[]>;
  onMended(): void;
}

export function TestResult({ test, values, credentials, onMended }: Props) {
  const element = useRef<HTMLOutputElement>(null);
  useLayoutEffect(() => element.current!.scrollIntoView({ block: 'nearest' }), [test]);
  const [title, mend] = causes[test.cause ?? ''] ?? ['The test failed', ''];
  const host = hostOf(tidy(values.url));
  const used = credentialsIn(values.headers);
  const held =
    test.cause === 'credential_host'
      ? credentials.data?.filter(({ name, hosts }) => used.includes(name) && !hosts?.includes(host))
      : [];

  async function agree({ id, hosts }: Credential) {
    await api('PUT /v1/credentials/{id}/hosts', {
      path: { id },
      body: { hosts: [...(hosts ?? []), tidy(values.url)] },
    });
    await credentials.reload();
    onMended();
  }

  return (
    <output ref={element}>
      {test.ok ? (
        <Note tone="good" title={`Connected. The server has ${count(test.tools?.length ?? 0, 'tool')}.`} />
      ) : (
        <Note tone="bad" title={title}>
          <p>{explain(test.message)}</p>
          <p>{mend}</p>
          {held?.map((credential) => (
            <Button key={credential.id} look="small wrapping" onClick={() => attempt(() => agree(credential))}>
              Let {credential.name} go to {host}
            </Button>
          ))}
        </Note>
      )}
    </output>
  );
}
