import { useCallback, useEffect, useState } from 'preact/hooks';
import { Literal } from '../components/Literal';
import type { Api } from '../protocol/api';
import { launched } from '../state/address';
import { strings } from '../strings';
import { type Change, type Credential, Credentials } from './Credentials';
import { Panel, type PanelProps, useAttempt } from './Panel';

const words = strings.connections;

interface Connection {
  id: string;
  name: string;
  host: string;
  shared: boolean;
  connected: boolean;
  needs_access: boolean;
}

/** The learner's own accounts and keys. What the whole workspace shares is in the console. */
export function Connections({ session, onClose }: PanelProps) {
  const { api } = session;
  const [problem, attempt] = useAttempt();
  const [mine, setMine] = useState<{ connections: Connection[]; credentials: Credential[] }>();

  const load = useCallback(async () => {
    const [{ connections }, { credentials }] = await Promise.all([
      api.json<{ connections: Connection[] | null }>('GET', 'connections'),
      api.json<{ credentials: Credential[] | null }>('GET', 'credentials'),
    ]);
    setMine({ connections: personal(connections), credentials: personal(credentials) });
  }, [api]);
  const change: Change = (request) => attempt(() => request().then(load));

  // An account is connected in another tab, so coming back is the sign to look again.
  useEffect(() => {
    const refresh = () => void attempt(load);
    refresh();
    addEventListener('focus', refresh);
    return () => removeEventListener('focus', refresh);
  }, [attempt, load]);

  return (
    <Panel session={session} title={words.title} problem={problem} onClose={onClose}>
      {mine && (
        <>
          <section aria-label={words.accounts}>
            <h3>{words.accounts}</h3>
            {mine.connections.map((connection) => (
              <Account key={connection.id} connection={connection} api={api} change={change} />
            ))}
            {mine.connections.length === 0 && <p class="fine">{words.noAccounts}</p>}
          </section>
          <Credentials credentials={mine.credentials} api={api} change={change} />
          {!launched && (
            <section aria-label={words.agents}>
              <h3>{words.agents}</h3>
              <p class="fine">{words.aboutAgents}</p>
              <a class="button" href="console#/mcp" target={session.call ? '_blank' : undefined}>
                {words.connectAgent}
              </a>
            </section>
          )}
        </>
      )}
    </Panel>
  );
}

const personal = <T extends { shared: boolean }>(all: T[] | null) => all?.filter(({ shared }) => !shared) ?? [];

function Account({ connection, api, change }: { connection: Connection; api: Api; change: Change }) {
  const { id, name, host, connected, needs_access } = connection;
  const [blocked, setBlocked] = useState<string>();
  const state = needs_access ? words.needsAccess : connected ? words.connected : words.notConnected;

  // The tab is opened in the click, before its address is known; if it is refused all the same, a link is offered.
  function connect() {
    const tab = open();
    if (tab) tab.opener = null;
    void change(async () => {
      try {
        const { url } = await api.json<{ url: string }>('POST', `connections/${id}/start`);
        if (!/^https?:\/\//i.test(url)) throw new Error('not a web address');
        if (tab) tab.location.href = url;
        else setBlocked(url);
      } catch (error) {
        tab?.close();
        throw error;
      }
    });
  }

  return (
    <div class="item">
      <p>
        <strong>
          <Literal text={name} />
        </strong>
        <span class="fine">
          <output>{state}</output> · <Literal text={host} />
        </span>
      </p>
      {(!connected || needs_access) &&
        (blocked ? (
          <a
            class="button small primary"
            href={blocked}
            target="_blank"
            rel="noreferrer"
            onClick={() => setTimeout(setBlocked)}
          >
            {words.proceed}
          </a>
        ) : (
          <button class="button small primary" onClick={connect}>
            {words.connect}
          </button>
        ))}
      {connected && (
        <button class="button small" onClick={() => change(() => api.fetch(`connections/${id}`, { method: 'DELETE' }))}>
          {words.disconnect}
        </button>
      )}
    </div>
  );
}
