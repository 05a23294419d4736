import { useRef } from 'preact/hooks';
import { Icon } from '../components/Icon';
import { administers } from '../protocol/roles';
import type { Thread } from '../protocol/types';
import { launched } from '../state/address';
import type { Session } from '../state/session';
import { strings } from '../strings';
import type { PanelName } from './Panel';
import { Picker } from './Picker';
import { Who } from './Title';
import { When } from './When';

const words = strings.sidebar;

/** A column on wide screens and a popover on narrow ones. */
export function Sidebar({ session, onPanel }: { session: Session; onPanel(panel: PanelName): void }) {
  const { assistants, assistant, threads, conversation, me } = session;
  const panel = useRef<HTMLElement>(null);
  const inCall = !!session.call;
  const open = (thread?: Thread) => {
    session.open(thread);
    panel.current?.togglePopover(false);
  };
  const show = (name: PanelName) => {
    panel.current?.togglePopover(false);
    onPanel(name);
  };
  const signOut = () => {
    session.signOut();
    // This ends an account's session on the server. Other tokens have none, and are only forgotten.
    session.api.fetch('session/sign-out', { method: 'POST', keepalive: true }).catch(() => {});
  };

  return (
    <nav id="sidebar" class="sidebar" popover="auto" ref={panel} aria-label={words.label}>
      <p class="brand">
        <img src="icon.svg" alt="" width="26" height="26" />
        {strings.product}
      </p>
      {assistants.length > 1 && (
        <Picker
          label={words.assistant}
          disabled={inCall}
          value={assistant?.name}
          options={assistants.map(({ name, title }) => [name, title || name])}
          onPick={(picked) => session.choose(assistants.find(({ name }) => name === picked)!)}
        />
      )}
      <button class="button" disabled={inCall} onClick={() => open()}>
        <Icon name="plus" />
        {words.newThread}
      </button>
      <ul class="threads">
        {threads.map((thread) => (
          <li key={thread.id}>
            <button disabled={inCall} aria-current={thread.id === conversation.thread} onClick={() => open(thread)}>
              <span dir="auto">{thread.title || words.untitled}</span>
              <When time={thread.created_at} />
            </button>
          </li>
        ))}
        {session.olderThreads && (
          <li>
            <button onClick={session.showOlderThreads}>{words.older}</button>
          </li>
        )}
        {threads.length === 0 && <li class="fine">{words.empty}</li>}
        {inCall && threads.length > 1 && <li class="fine">{words.lockedInCall}</li>}
      </ul>
      <div class="places">
        <button class="row" onClick={() => show('settings')}>
          <Icon name="settings" />
          {strings.settings.title}
        </button>
        {me?.role !== 'anonymous' && (
          <button class="row" onClick={() => show('connections')}>
            <Icon name="key" />
            {strings.connections.title}
          </button>
        )}
        {administers(me?.role) && !launched && (
          <a class="row" href="console" target={inCall ? '_blank' : undefined}>
            <Icon name="grid" />
            {words.console}
          </a>
        )}
      </div>
      <footer>
        {me && <Who me={me} />}
        {!launched && (
          <button class="button quiet round" aria-label={words.signOut} title={words.signOut} onClick={signOut}>
            <Icon name="signOut" />
          </button>
        )}
      </footer>
    </nav>
  );
}
