import { api, sentence } from '../api/client';
import type { ConnectorHealth, ConnectorView } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button, LinkButton } from '../parts/Button';
import { Switch } from '../parts/fields';
import { Badge, type Tone } from '../parts/Note';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { attempt, toast } from '../parts/Toast';

export const loadConnectors = async () => (await api('GET /v1/admin/connectors')).connectors ?? [];
export const hostOf = (url = '') => /^\w+:\/\/(?:[^/?#]*@)?([^/?#]+)/.exec(url)?.[1] ?? url;

/** A connector's failure, without the name that the server puts before it. */
export const explain = (message = '') => sentence(message.replace(/^connector [\w-]+: /, ''));

const states: Record<ConnectorHealth['state'], [Tone, string]> = {
  up: ['good', 'Healthy'],
  connecting: ['plain', 'Connecting'],
  down: ['bad', 'Failing'],
  off: ['plain', 'Off'],
  shadowed: ['ask', 'Name taken'],
};

/** The address at which each server answers for its own manual. */
const MANUAL = 'http://manual.sayso.internal/mcp';

export function Connectors() {
  const connectors = useLoad(loadConnectors, { everyMs: 3000 });
  const addManual = () =>
    attempt(async () => {
      await api('POST /v1/admin/manual-connector');
      await connectors.reload();
      toast('Added. Attach it to an assistant, which can then answer from the manual');
    });
  const add = (
    <>
      <LinkButton look="primary" icon="plus" href="#/connectors/new">
        New connector
      </LinkButton>
      {!connectors.data?.some(({ url }) => url === MANUAL) && (
        <Button onClick={addManual}>Add Sayso documentation</Button>
      )}
    </>
  );
  const turn = ({ id, name }: ConnectorView, enabled: boolean) =>
    attempt(async () => {
      await api('PUT /v1/admin/connectors/{id}/enabled', { path: { id }, body: { enabled } });
      await connectors.reload();
      toast(`${name} is ${enabled ? 'on' : 'off'}, in live calls too`);
    });

  return (
    <Page
      title="Connectors"
      lead="The MCP servers whose tools your assistants may ask to use."
      actions={!!connectors.data?.length && add}
    >
      <Table
        label="connectors"
        from={connectors}
        columns={{
          Connector: ({ id, name, title, url, declared }) => (
            <Named name={title || name} href={`#/connectors/${id}`}>
              {[title && name, url === MANUAL ? 'built in' : hostOf(url), declared && 'from the configuration file']
                .filter(Boolean)
                .join(' · ')}
            </Named>
          ),
          Health: ({ health: { state, message } }) => (
            <>
              <Badge tone={states[state][0]}>{states[state][1]}</Badge>
              {message && <p class="fine brief">{explain(message)}</p>}
            </>
          ),
          Tools: ({ counts }) => (
            <div class="row">
              {counts.listed > 0 && (
                <span>
                  {counts.allowed} of {counts.listed} allowed
                </span>
              )}
              {counts.changed > 0 && <Badge tone="ask">{counts.changed} changed</Badge>}
              {counts.new > 0 && <Badge tone="ask">{counts.new} new</Badge>}
            </div>
          ),
          On: (connector) => (
            <Switch
              label={`${connector.name} is on`}
              on={connector.enabled !== false}
              disabled={connector.declared}
              onChange={(on) => turn(connector, on)}
            />
          ),
        }}
        empty={
          <Empty icon="plug" title="No connectors yet" actions={add}>
            Connect an MCP server, test it, and choose which of its tools may run and which must ask first.
          </Empty>
        }
      />
    </Page>
  );
}
