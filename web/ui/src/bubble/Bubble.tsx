import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { PanelName } from '../app/Panel';
import { ThreadMenu } from '../app/ThreadMenu';
import { Title } from '../app/Title';
import { Icon } from '../components/Icon';
import { lazy } from '../components/lazy';
import { Orb } from '../components/Orb';
import { stored } from '../state/address';
import { strings } from '../strings';
import type { Controller } from './controller';
import { FramedChat } from './FramedChat';
import type { Problem } from './site';

const Panels = lazy(async () => (await import('./Panels')).Panels);
const TRANSCRIPT_KEY = 'sayso.bubble.transcript';

export function Bubble({ controller }: { controller: Controller }) {
  const { host, problem, settings, focusRequests } = controller;
  const session = controller.session?.phase === 'ready' ? controller.session : undefined;
  const main = useRef<HTMLElement>(null);
  const [panel, setPanel] = useState<PanelName>();
  const [transcript, setTranscript] = useState(() => stored((storage) => storage.getItem(TRANSCRIPT_KEY)) !== 'off');
  const onClose = () => setPanel(undefined);
  const pending = session?.conversation.pending ?? [];
  const newest = pending.at(-1)?.id;

  // Nothing may lie over a new card, or outlast its learner.
  useLayoutEffect(() => main.current!.querySelector('dialog')?.close(), [newest]);
  useLayoutEffect(() => setPanel(undefined), [session]);

  useLayoutEffect(() => {
    if (focusRequests === 0 || !document.hasFocus()) return;
    // On a phone, focus in the text box would raise a keyboard over the call button.
    const box = matchMedia('(pointer: coarse)').matches ? null : main.current!.querySelector('textarea');
    (box ?? main.current!).focus();
  }, [focusRequests, session]);

  useLayoutEffect(() => {
    const listener = ({ key, isComposing }: KeyboardEvent) => {
      if (key === 'Escape' && !isComposing && !document.querySelector('dialog[open], :popover-open'))
        controller.close();
    };
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, [controller]);

  function showTranscript(on: boolean) {
    setTranscript(on);
    stored((storage) => storage.setItem(TRANSCRIPT_KEY, on ? 'on' : 'off'));
  }

  const tool = (icon: 'plus' | 'shield' | 'close', label: string, onClick: () => void) => (
    <button class="button quiet round" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );

  return (
    <main ref={main} class={transcript ? 'main bubble' : 'main bubble staged'} tabIndex={-1}>
      <header class="header">
        <Title session={session} who={!host} />
        <output class="link-state">{session?.conversation.link === 'lost' && strings.reconnecting}</output>
        {session?.conversation.thread && !session.call && tool('plus', strings.sidebar.newThread, () => session.open())}
        {session && tool('shield', strings.approvals.title, () => setPanel('approvals'))}
        {session && (
          <ThreadMenu
            session={session}
            thread={session.conversation.thread}
            onDelete={() => setPanel('delete')}
            onSettings={() => setPanel('settings')}
          />
        )}
        {host && tool('close', strings.close, controller.close)}
      </header>
      {session && (
        <FramedChat
          key={session.api.page}
          controller={controller}
          session={session}
          staged={!transcript}
          view={`${panel} ${settings?.open}`}
        />
      )}
      {session && panel && (
        <Panels
          session={session}
          name={panel}
          transcript={transcript}
          onTranscript={showTranscript}
          onClose={onClose}
        />
      )}
      {!session && (problem ? <Refusal problem={problem} onRetry={controller.retry} /> : <Waiting />)}
    </main>
  );
}

function Waiting() {
  return (
    <output class="welcome" aria-label={strings.call.state.connecting}>
      <Orb state="connecting" />
    </output>
  );
}

/** Tells the learner what to do, and under that, in the server's words, tells whoever runs the site why. */
function Refusal({ problem: { code, message }, onRetry }: { problem: Problem; onRetry(): void }) {
  const { signedOut, refused, unavailable } = strings.bubble;
  const { title, text } = {
    signed_out: signedOut,
    token_refused: refused,
    token_unavailable: refused,
    unreachable: strings.gate.unreachable,
    site_off: unavailable,
    no_assistant: unavailable,
    too_many_visitors: unavailable,
  }[code];
  return (
    <div class="welcome refusal" role="alert">
      <Orb state="muted" />
      <h2>{title}</h2>
      <p>{text}</p>
      {code !== 'signed_out' && (
        <code lang="en" dir="ltr">
          {message}
        </code>
      )}
      <button class="button primary" onClick={onRetry}>
        {strings.gate.retry}
      </button>
    </div>
  );
}
