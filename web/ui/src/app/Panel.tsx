import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { goToCard, titleOf } from '../components/CardFrame';
import { Icon } from '../components/Icon';
import { Requester, ToolName } from '../components/Literal';
import { Refusal } from '../protocol/api';
import type { Approval } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';

export type PanelName = 'approvals' | 'settings' | 'connections' | 'delete';

export interface PanelProps {
  session: Session;
  onClose(): void;
}

interface Props extends PanelProps {
  title: string;
  problem?: string;
  /** A question in the middle of the page, rather than a sheet at its side. */
  small?: boolean;
  /** It shows the pending cards itself. */
  listsPending?: boolean;
  children: ComponentChildren;
}

/** A modal dialog. It covers the cards, so it says when one is waiting and leads to it. */
export function Panel({ session, title, problem, small, listsPending, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const newest = session.conversation.pending.at(-1);
  useLayoutEffect(() => dialog.current!.showModal(), []);

  return (
    <dialog ref={dialog} class={small ? 'panel small' : 'panel'} aria-label={title} closedby="any" onClose={onClose}>
      <div class="panel-head">
        <h2>{title}</h2>
        <button class="button quiet round" aria-label={strings.close} onClick={closePanel}>
          <Icon name="close" />
        </button>
      </div>
      <div aria-live="assertive">
        {newest && !listsPending && <Waiting key={newest.id} approval={newest} />}
        {problem && (
          <p class="problem" dir="auto">
            {problem}
          </p>
        )}
      </div>
      {children}
    </dialog>
  );
}

/** Closing the element, rather than removing it, gives the focus back to what opened it. */
export const closePanel = () => document.querySelector<HTMLDialogElement>('dialog.panel')?.close();

/** A card is only ever answered on the card, where its arguments are. */
export function Waiting({ approval }: { approval: Approval }) {
  function review() {
    closePanel();
    goToCard(approval);
  }
  return (
    <div class="item waiting">
      <p>
        <strong>{titleOf(approval)}</strong>
        <ToolName of={approval} />
        <Requester of={approval} />
      </p>
      <button class="button small" onClick={review}>
        {strings.approvals.review}
      </button>
    </div>
  );
}

/** Runs a panel's requests and keeps the last one's failure, since the page's notice bar is covered. */
export function useAttempt() {
  const [problem, setProblem] = useState<string>();
  const [attempt] = useState(() => async (action: () => Promise<unknown>) => {
    setProblem(undefined);
    await action().catch((error) => setProblem(error instanceof Refusal ? error.message : strings.notSent));
  });
  return [problem, attempt] as const;
}
