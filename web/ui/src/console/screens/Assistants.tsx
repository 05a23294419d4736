import { callPass } from '../../state/address';
import { api, sentence } from '../api/client';
import type { AssistantView } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { LinkButton } from '../parts/Button';
import { Badge } from '../parts/Note';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';

export const loadAssistants = async () => (await api('GET /v1/admin/assistants')).assistants ?? [];

export function TryIt({ of: { name, title, voices, usable }, look }: { of: AssistantView; look?: string }) {
  if (!usable) return null;
  const href = `/#assistant=${encodeURIComponent(name)}${voices?.length ? `&call=${callPass()}` : ''}`;
  return (
    <LinkButton look={`tinted ${look ?? ''}`} icon="voice" href={href} about={title || name}>
      Try it
    </LinkButton>
  );
}

const providersOf = (list?: { provider: string }[] | null) => list?.map(({ provider }) => provider).join(', then ');

export function Assistants() {
  const assistants = useLoad(loadAssistants);
  const add = (
    <LinkButton look="primary" icon="plus" href="#/assistants/new">
      New assistant
    </LinkButton>
  );
  return (
    <Page
      title="Assistants"
      lead="What learners talk to, and the tools that each may ask to use."
      actions={!!assistants.data?.length && add}
    >
      <Table
        label="assistants"
        from={assistants}
        columns={{
          Assistant: ({ id, name, title, declared }) => (
            <Named name={title || name} href={`#/assistants/${id}`}>
              {[title && name, declared && 'from the configuration file'].filter(Boolean).join(' · ')}
            </Named>
          ),
          Voice: ({ voices }) => providersOf(voices) || <span class="fine">Text only</span>,
          Connectors: ({ attachments }) =>
            attachments
              ?.map(({ connector, enabled }) => (enabled === false ? `${connector} (off)` : connector))
              .join(', ') || <span class="fine">None</span>,
          Status: ({ usable, problems }) => (
            <>
              <Badge tone={!usable ? 'bad' : problems?.length ? 'ask' : 'good'}>
                {usable ? 'Ready' : 'Not usable'}
              </Badge>
              {problems?.[0] && <p class="fine brief">{sentence(problems[0])}</p>}
            </>
          ),
          Actions: (assistant) => <TryIt of={assistant} look="small" />,
        }}
        empty={
          <Empty icon="voice" title="No assistants yet" actions={add}>
            Give one a voice and a connector, then call it. The offline voice needs no key.
          </Empty>
        }
      />
    </Page>
  );
}

/** The assistants to choose from, and any that were chosen and have since gone. */
export function assistantOptions(assistants: AssistantView[], chosen?: string[] | null) {
  const gone = chosen?.filter((name) => !assistants.some((one) => one.name === name)) ?? [];
  return [
    ...assistants.map(({ name, title }) => [name, title || name] as const),
    ...gone.map((name) => [name, `${name} (removed)`] as const),
  ];
}

export const NoAssistants = () => (
  <>
    There are none yet. <a href="#/assistants/new">Make an assistant</a> first.
  </>
);
