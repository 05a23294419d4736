import { useEffect, useState } from 'preact/hooks';
import { Requester, ToolName } from '../components/Literal';
import { ToolStep } from '../components/ToolStep';
import type { Approval, Grant } from '../protocol/types';
import { strings } from '../strings';
import { closePanel, Panel, type PanelProps, useAttempt, Waiting } from './Panel';
import { When } from './When';

const words = strings.approvals;

/** What waits for the learner, what they have allowed, and all that they have ever been asked. */
export function Approvals({ session, onClose }: PanelProps) {
  const { api, conversation, call } = session;
  const { pending, grants, revision } = conversation;
  const [problem, attempt] = useAttempt();
  const [history, setHistory] = useState<History>();
  const ended = history?.approvals.filter(({ state }) => state !== 'pending');

  useEffect(() => {
    void attempt(async () => {
      const page = await api.json<History>('GET', 'approvals');
      setHistory((known) => merge(known, page));
    });
    // oxlint-disable-next-line react/exhaustive-deps -- a new revision means that the list has changed
  }, [api, attempt, revision]);

  const older = () =>
    attempt(async () => {
      const page = await api.json<History>('GET', `approvals?before=${history!.next}`);
      setHistory((known) => merge(known, page));
    });
  const revoke = ({ id }: Grant) => attempt(() => api.revoke(id).finally(() => conversation.refreshGrants()));
  const open = (thread: string) =>
    attempt(async () => {
      session.open(await api.thread(thread));
      closePanel();
    });

  return (
    <Panel session={session} title={words.title} problem={problem} listsPending onClose={onClose}>
      <section aria-label={words.pending} aria-live="polite">
        <h3>{words.pending}</h3>
        {pending.map((approval) => (
          <Waiting key={approval.id} approval={approval} />
        ))}
        {pending.length === 0 && <p class="fine">{words.nonePending}</p>}
      </section>
      {grants.length > 0 && (
        <section aria-label={strings.grants.title}>
          <h3>{strings.grants.title}</h3>
          <p class="fine">{strings.grants.text}</p>
          {grants.map((grant) => (
            <div key={grant.id} class="item">
              <ToolName of={grant} />
              <button class="button small" onClick={() => revoke(grant)}>
                {strings.grants.revoke}
              </button>
            </div>
          ))}
        </section>
      )}
      <section aria-label={words.history}>
        <h3>{words.history}</h3>
        {ended?.map((approval) => (
          <div key={approval.id}>
            <p class="caption">
              <span>
                <When time={approval.created_at} />
                <Requester of={approval} />
              </span>
              {approval.thread_id && !conversation.owns(approval) && !call && (
                <button class="link" onClick={() => open(approval.thread_id!)}>
                  {words.open}
                </button>
              )}
            </p>
            <ToolStep approval={approval} />
          </div>
        ))}
        {ended?.length === 0 && <p class="fine">{words.noHistory}</p>}
        {history?.next && (
          <button class="button" onClick={older}>
            {strings.sidebar.older}
          </button>
        )}
      </section>
    </Panel>
  );
}

interface History {
  approvals: Approval[];
  next?: string;
}

/** Answers may come in any order: the newer copy of each approval wins, and the oldest page says what is next. */
function merge(known: History | undefined, page: History): History {
  const copies = [...(known?.approvals ?? []), ...page.approvals].toSorted((a, b) => a.revision - b.revision);
  const approvals = [...new Map(copies.map((copy) => [copy.id, copy])).values()].toSorted((a, b) =>
    a.id < b.id ? 1 : -1,
  );
  const oldest = page.approvals.length === 0 || approvals.at(-1)?.id === page.approvals.at(-1)?.id;
  return { approvals, next: oldest ? page.next : known?.next };
}
