import type { Ref } from 'preact';
import { useImperativeHandle, useRef, useState } from 'preact/hooks';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';

const words = strings.composer;

export interface ComposerHandle {
  focus(): void;
  fill(text: string): void;
}

interface Props {
  session: Session;
  handle: Ref<ComposerHandle>;
  offerCall: boolean;
}

export function Composer({ session, handle, offerCall }: Props) {
  const { call, conversation } = session;
  const box = useRef<HTMLTextAreaElement>(null);
  const [draft, setDraft] = useState('');
  const [sending, setSending] = useState(false);
  const text = draft.trim();
  const stoppable = call ? call.status.activity === 'speaking' : !['idle', 'listening'].includes(conversation.activity);
  const cancelsCard = conversation.pending.some((card) => conversation.owns(card) && !card.activity_id);

  useImperativeHandle(handle, () => ({
    focus: () => box.current?.focus(),
    fill(command) {
      setDraft(command);
      box.current?.focus();
    },
  }));

  async function send(event: Event) {
    event.preventDefault();
    if (!text || sending) return;
    setSending(true);
    setDraft('');
    if (!(await session.send(text))) setDraft((since) => text + since);
    setSending(false);
  }

  return (
    <form class="composer" onSubmit={send}>
      <textarea
        ref={box}
        rows={1}
        dir="auto"
        enterkeyhint="send"
        aria-label={words.label}
        placeholder={cancelsCard ? words.placeholderWithCard : words.placeholder}
        value={draft}
        onInput={({ currentTarget }) => setDraft(currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && send(event)}
      />
      {stoppable && (
        <button type="button" class="button round" aria-label={words.stop} title={words.stop} onClick={session.stop}>
          <Icon name="stop" />
        </button>
      )}
      <button class="button round primary" aria-label={words.send} title={words.send} disabled={!text || sending}>
        <Icon name="send" />
      </button>
      {offerCall && (
        <button type="button" class="button tinted collapsing" onClick={session.startCall}>
          <Icon name="mic" />
          <span>{strings.call.start}</span>
        </button>
      )}
    </form>
  );
}
