import { useState } from 'preact/hooks';
import { Icon, type IconName } from '../components/Icon';
import { Reply } from '../components/Reply';
import { useOverflow } from '../components/useOverflow';
import type { Approval, Plan, PlanStep } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';

const words = strings.work;

export type Status = Plan['status'] | PlanStep['status'];

const icons: Record<Status, IconName> = {
  proposed: 'plan',
  queued: 'clock',
  running: 'busy',
  waiting: 'shield',
  succeeded: 'check',
  failed: 'close',
  blocked: 'blocked',
  stopped: 'stop',
  dismissed: 'close',
};

export function Badge({ status }: { status: Status }) {
  return (
    <span class="mark" data-status={status}>
      <Icon name={icons[status]} />
    </span>
  );
}

/** A status in words. `cards` are those that it waits for, and `of` names it to a screen reader. */
export function StatusLine({ status, of, cards = [] }: { status: Status; of: string; cards?: Approval[] }) {
  const asks = status === 'waiting' && cards.length > 0 && cards.every(({ kind }) => kind);
  return (
    <strong class="status" data-status={status} aria-live="polite" aria-atomic="true">
      <span class="unseen">{of}: </span>
      {asks ? words.waitingForAnswer : words.status[status]}
    </strong>
  );
}

/** What an agent was told or has reported: its first lines, and the rest on request. */
export function Excerpt({ text, kind }: { text: string; kind: 'task' | 'result' }) {
  const [open, setOpen] = useState(false);
  const [box, overflows] = useOverflow();
  return (
    <div class={`excerpt ${kind}`}>
      <section ref={box} class={open ? undefined : 'clipped'} onFocusIn={() => setOpen(true)}>
        <div>{kind === 'result' ? <Reply text={text} /> : <p dir="auto">{text}</p>}</div>
      </section>
      {(overflows || open) && (
        <button class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? words.less : words.more}
          <Icon name="chevron" />
        </button>
      )}
    </div>
  );
}

/** Posts to one of the routes that steer work. What comes of it arrives as events. */
export function useCommand(session: Session) {
  const [busy, setBusy] = useState(false);
  return async (path: string, home: HTMLElement | null) => {
    if (busy) return;
    setBusy(true);
    home?.focus({ preventScroll: true }); // the button is about to go, and the keyboard's place with it
    await session.attempt(() => session.api.fetch(path, { method: 'POST' }));
    setBusy(false);
  };
}

export function StopButton({ of, onClick }: { of: string; onClick(): void }) {
  return (
    <button class="button small" aria-label={`${strings.composer.stop}: ${of}`} onClick={onClick}>
      <Icon name="stop" />
      {strings.composer.stop}
    </button>
  );
}
