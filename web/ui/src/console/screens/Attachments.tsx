import { api, sentence } from '../api/client';
import type { ConnectorView } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button, IconButton } from '../parts/Button';
import { Group, Switch, Tick, toggled } from '../parts/fields';
import type { FormState } from '../parts/Form';
import { count } from '../parts/format';
import { Note } from '../parts/Note';
import { Loaded, Section } from '../parts/Page';
import type { AssistantValues } from './AssistantEditor';
import { ToolChecklist } from './ToolChecklist';

export interface AttachmentValues {
  connector_id: string;
  connector?: string;
  problem?: string;
  whole: boolean;
  tools: string[];
  enabled: boolean;
  roles: string[];
}

export const roleOptions = [
  ['owner', 'Owners'],
  ['admin', 'Admins'],
  ['learner', 'Learners'],
  ['anonymous', 'Anonymous visitors'],
] as const;

export function Attachments({ form, connectors }: { form: FormState<AssistantValues>; connectors: ConnectorView[] }) {
  const rows = form.values.attachments;
  const set = (attachments: AttachmentValues[]) => form.set({ attachments });
  const free = connectors.filter(({ id }) => !rows.some(({ connector_id }) => connector_id === id));
  const attach = ({ id }: ConnectorView) =>
    set([...rows, { connector_id: id, whole: true, tools: [], enabled: true, roles: ['owner', 'admin', 'learner'] }]);

  return (
    <Section
      title="Tools"
      lead="Attach a whole connector or single tools. Each connector’s own rules decide what needs approval."
    >
      {connectors.length === 0 && (
        <p class="fine">
          This workspace has no connectors yet. <a href="#/connectors/new">Add one</a>, then attach it here.
        </p>
      )}
      {rows.map((row, i) => (
        <Attachment
          key={row.connector_id}
          row={row}
          name={`attachments[${i}]`}
          error={form.error(`attachments[${i}]`)}
          connector={connectors.find(({ id }) => id === row.connector_id)}
          change={(patch) => set(rows.with(i, { ...row, ...patch }))}
          detach={() => set(rows.toSpliced(i, 1))}
        />
      ))}
      {free.length > 0 && (
        <div class="row">
          {free.map((connector) => (
            <Button key={connector.id} look="small" icon="plus" onClick={() => attach(connector)}>
              Attach {connector.name}
            </Button>
          ))}
        </div>
      )}
    </Section>
  );
}

interface Props {
  row: AttachmentValues;
  name: string;
  error: string;
  connector?: ConnectorView;
  change(patch: Partial<AttachmentValues>): void;
  detach(): void;
}

function Attachment({ row, name, error, connector, change, detach }: Props) {
  const title = connector?.title || connector?.name || row.connector || 'A connector that is gone';
  return (
    <fieldset class="item" aria-label={title}>
      <div class="item-title">
        <strong>
          <bdi>{title}</bdi> {!row.enabled && <span class="fine">switched off</span>}
        </strong>
        <Switch label={`Use ${title}`} on={row.enabled} onChange={(enabled) => change({ enabled })} />
        <IconButton icon="close" label={`Detach ${title}`} onClick={detach} />
      </div>
      {row.problem && <Note tone="ask">{sentence(row.problem)}</Note>}
      <Group label="Who gets its tools" name={name} error={error}>
        <div class="row">
          {roleOptions.map(([role, label]) => (
            <Tick
              key={role}
              label={label}
              checked={row.roles.includes(role)}
              onChange={(on) => change({ roles: toggled(row.roles, role, on) })}
            />
          ))}
        </div>
        {connector && !connector.allow_anonymous && row.roles.includes('anonymous') && (
          <p class="fine">
            Anonymous visitors get none of them until you opt in on{' '}
            <a href={`#/connectors/${connector.id}`}>the connector</a>.
          </p>
        )}
      </Group>
      <Tick
        label="The whole connector"
        hint={
          row.whole &&
          `${count(connector?.counts.allowed ?? 0, 'tool')} now, and any allowed later. Untick to choose single tools.`
        }
        checked={row.whole}
        onChange={(whole) => change({ whole })}
      />
      {!row.whole && <SingleTools row={row} change={change} />}
    </fieldset>
  );
}

function SingleTools({ row, change }: Pick<Props, 'row' | 'change'>) {
  const tools = useLoad(async () => {
    const answer = await api('GET /v1/admin/connectors/{id}/tools', { path: { id: row.connector_id } });
    return answer.tools?.filter(({ allowed }) => allowed) ?? [];
  });
  return (
    <Loaded from={tools}>
      {(list) => (
        <ToolChecklist
          tools={list}
          columns={[{ label: 'Attach', ticked: row.tools, onChange: (names) => change({ tools: names }) }]}
        />
      )}
    </Loaded>
  );
}
