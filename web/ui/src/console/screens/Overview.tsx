import type { ComponentChildren } from 'preact';
import { api } from '../api/client';
import { useLoad } from '../api/useLoad';
import { LinkButton } from '../parts/Button';
import { count } from '../parts/format';
import { Icon } from '../parts/Icon';
import { Note } from '../parts/Note';
import { Loaded, Page, Section } from '../parts/Page';
import { useSession } from '../session';
import { loadAssistants, TryIt } from './Assistants';
import { loadConnectors } from './Connectors';

async function load() {
  const [connectors, assistants, { calls }, cards, { entries }, { members }, { invitations }] = await Promise.all([
    loadConnectors(),
    loadAssistants(),
    api('GET /v1/admin/calls'),
    api('GET /v1/admin/approvals'),
    api('GET /v1/admin/audit', { query: { kind: 'tool', limit: 1 } }),
    api('GET /v1/admin/members', { query: { limit: 2 } }),
    api('GET /v1/admin/invitations', { query: { limit: 1 } }),
  ]);
  return {
    connectors,
    assistants,
    calls: calls?.length ?? 0,
    cards: `${cards.approvals?.length ?? 0}${cards.next ? '+' : ''}`,
    tried: !!entries?.length,
    invited: (members?.length ?? 0) > 1 || !!invitations?.length,
  };
}

type Status = Awaited<ReturnType<typeof load>>;

export function Overview() {
  const { workspaces, workspace } = useSession();
  const status = useLoad(load, { everyMs: 5000 });
  const title = workspaces?.find(({ name }) => name === workspace)?.title || workspace;
  return (
    <Page title="Overview" lead={`How things stand in ${title}.`}>
      <Loaded from={status}>
        {(data) => (
          <>
            <Attention {...data} />
            <Steps {...data} />
            <div class="figures">
              <Figure href="#/assistants" label="Assistants" value={data.assistants.length} />
              <Figure href="#/connectors" label="Connectors" value={data.connectors.length} />
              <Figure href="#/activity" label="Live calls" value={data.calls} />
              <Figure href="#/activity" label="Waiting for approval" value={data.cards} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Figure({ href, label, value }: { href: string; label: string; value: number | string }) {
  return (
    <a class="panel" href={href}>
      <strong>{value}</strong> {label}
    </a>
  );
}

function Attention({ connectors, assistants }: Status) {
  const concerns = [
    ...connectors.map(({ id, name, health, counts }) => {
      const unreviewed = counts.new + counts.changed;
      const text =
        health.state === 'down' ? 'is failing' : unreviewed > 0 && `has ${count(unreviewed, 'tool')} to review`;
      return { href: `#/connectors/${id}`, name, text };
    }),
    ...assistants.map(({ id, name, usable }) => ({
      href: `#/assistants/${id}`,
      name,
      text: !usable && 'cannot be used',
    })),
  ].filter(({ text }) => text);
  if (concerns.length === 0) return null;
  return (
    <Note tone="ask" title="Needs your attention">
      {concerns.map(({ href, name, text }) => (
        <p key={href}>
          <a href={href}>{name}</a> {text}.
        </p>
      ))}
    </Note>
  );
}

function Steps({ connectors, assistants, tried, invited }: Status) {
  const equipped = assistants.find(({ attachments, usable }) => usable && attachments?.length);
  const to = (href: string, label: string) => (next: boolean) => (
    <LinkButton look={next ? 'primary small' : 'small'} href={href}>
      {label}
    </LinkButton>
  );
  const steps: [done: boolean, title: string, text: string, action: (next: boolean) => ComponentChildren][] = [
    [
      connectors.length > 0,
      'Connect an MCP server',
      'Test it, and choose which of its tools must ask first.',
      to('#/connectors/new', 'New connector'),
    ],
    [
      !!equipped,
      'Give an assistant its tools',
      'Choose a voice, and attach the connector.',
      assistants.length > 0 ? to('#/assistants', 'Choose an assistant') : to('#/assistants/new', 'New assistant'),
    ],
    [
      tried,
      'Call it and approve a tool',
      'The call and your decision will be in the audit log.',
      () => equipped && <TryIt of={equipped} look="small" />,
    ],
    [
      invited,
      'Bring in your learners',
      'Invite them by link, or put the bubble on your own site.',
      to('#/members', 'Invite people'),
    ],
  ];
  const next = steps.findIndex(([done]) => !done);
  if (next < 0) return null;
  return (
    <Section title="Next steps" lead={`${steps.filter(([done]) => done).length} of ${steps.length} done`}>
      <ol class="steps">
        {steps.map(([done, title, text, action], i) => (
          <li key={title} data-tone={done ? 'good' : 'plain'}>
            <span class="step-mark">{done ? <Icon name="check" /> : i + 1}</span>
            <div>
              <strong>{title}</strong>
              {done && <span class="unseen"> (done)</span>}
              <p class="fine">{text}</p>
            </div>
            {!done && action(i === next)}
          </li>
        ))}
      </ol>
    </Section>
  );
}
