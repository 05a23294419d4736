import type { ComponentChildren } from 'preact';
import { administers } from '../protocol/roles';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';
import { Orb } from './Orb';

const words = strings.welcome;

export function Welcome({ session, children }: { session: Session; children: ComponentChildren }) {
  const { assistant, me } = session;
  if (!assistant) {
    return (
      <section class="welcome">
        <Orb state="muted" />
        <h2>{words.noAssistant}</h2>
        {administers(me?.role) && (
          <a class="button primary" href="console#/assistants">
            {strings.sidebar.console}
          </a>
        )}
      </section>
    );
  }
  return (
    <section class="welcome">
      <Orb state="rest" />
      <h2>{(assistant.voice ? words.title : words.titleTextOnly)(assistant.title || assistant.name)}</h2>
      <p>{words.text}</p>
      {assistant.voice && (
        <button class="button primary large" onClick={session.startCall}>
          <Icon name="mic" />
          {strings.call.start}
        </button>
      )}
      {children}
    </section>
  );
}
