import { Icon } from '../components/Icon';
import type { Session } from '../state/session';
import { strings } from '../strings';
import type { PanelName } from './Panel';
import { ThreadMenu } from './ThreadMenu';
import { Title } from './Title';

interface Props {
  session: Session;
  immersive: boolean;
  onImmersive(on: boolean): void;
  onPanel(panel: PanelName): void;
}

export function Header({ session, immersive, onImmersive, onPanel }: Props) {
  const { conversation } = session;
  const { grants, pending, thread } = conversation;
  return (
    <header class="header">
      <button class="button quiet round menu" popovertarget="sidebar" aria-label={strings.sidebar.label}>
        <Icon name="menu" />
      </button>
      <Title session={session} who />
      <output class="link-state">{conversation.link === 'lost' && strings.reconnecting}</output>
      {grants.length > 0 && (
        <button class="button tinted collapsing" onClick={() => onPanel('approvals')}>
          <Icon name="shield" />
          <span>{strings.grants.button(grants.length)}</span>
        </button>
      )}
      <button class="button quiet collapsing counted" onClick={() => onPanel('approvals')}>
        <Icon name="history" />
        <span>{strings.approvals.title}</span>
        {pending.length > 0 && <small>{pending.length}</small>}
      </button>
      <button
        class={immersive ? 'button round on' : 'button round quiet'}
        aria-label={strings.views.immersive}
        title={strings.views.immersive}
        aria-pressed={immersive}
        onClick={() => onImmersive(!immersive)}
      >
        <Icon name="expand" />
      </button>
      {thread && <ThreadMenu session={session} thread={thread} onDelete={() => onPanel('delete')} />}
    </header>
  );
}
