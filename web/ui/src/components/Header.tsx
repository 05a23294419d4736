import type { Session } from '../state/session';
import { strings } from '../strings';
import { Icon } from './Icon';
import { ToolName } from './Literal';

export function Header({ session }: { session: Session }) {
  const { assistant, conversation } = session;
  return (
    <header class="header">
      <button class="button quiet round menu" popovertarget="sidebar" aria-label={strings.sidebar.label}>
        <Icon name="menu" />
      </button>
      <h1>{assistant?.title || assistant?.name || strings.product}</h1>
      <output class="link-state">{conversation.link === 'lost' && strings.reconnecting}</output>
      {conversation.grants.length > 0 && <Grants session={session} />}
    </header>
  );
}

function Grants({ session }: { session: Session }) {
  const { grants } = session.conversation;
  return (
    <>
      <button class="button small" popovertarget="grants">
        <Icon name="shield" />
        {strings.grants.button(grants.length)}
      </button>
      <section id="grants" class="grants" popover="auto" aria-label={strings.grants.title}>
        <h2>{strings.grants.title}</h2>
        <p class="fine">{strings.grants.text}</p>
        <ul>
          {grants.map((grant) => (
            <li key={grant.id}>
              <ToolName of={grant} />
              <button class="button small" onClick={() => session.revoke(grant)}>
                {strings.grants.revoke}
              </button>
            </li>
          ))}
        </ul>
      </section>
    </>
  );
}
