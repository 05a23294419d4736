import { useRef } from 'preact/hooks';
import type { Thread } from '../protocol/types';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';

const words = strings.sidebar;
const when = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });

/** A column on wide screens and a popover on narrow ones. */
export function Sidebar({ session }: { session: Session }) {
  const { assistants, assistant, threads, conversation, me } = session;
  const panel = useRef<HTMLElement>(null);
  const inCall = !!session.call;
  const open = (thread?: Thread) => {
    session.open(thread);
    panel.current?.togglePopover(false);
  };

  return (
    <nav id="sidebar" class="sidebar" popover="auto" ref={panel} aria-label={words.label}>
      <p class="brand">
        <img src="icon.svg" alt="" width="26" height="26" />
        {strings.product}
      </p>
      {assistants.length > 1 && (
        <div class="picker">
          <label for="assistant">{words.assistant}</label>
          <select
            id="assistant"
            disabled={inCall}
            value={assistant?.name}
            onChange={({ currentTarget }) => session.choose(assistants[currentTarget.selectedIndex]!)}
          >
            {assistants.map(({ name, title }) => (
              <option key={name} value={name}>
                {title || name}
              </option>
            ))}
          </select>
          <Icon name="chevron" />
        </div>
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
              <time dateTime={thread.created_at}>{when.format(new Date(thread.created_at))}</time>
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
      <footer>
        <span>{me?.email || me?.user}</span>
        <button
          class="button quiet round"
          aria-label={words.signOut}
          title={words.signOut}
          onClick={() => session.signOut()}
        >
          <Icon name="signOut" />
        </button>
      </footer>
    </nav>
  );
}
