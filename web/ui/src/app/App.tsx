import { useState } from 'preact/hooks';
import { openInNewTab } from '../state/address';
import type { Session } from '../state/session';
import { Approvals } from './Approvals';
import { Chat } from './Chat';
import { Connections } from './Connections';
import { DeleteThread } from './DeleteThread';
import { Gate } from './Gate';
import { Header } from './Header';
import type { PanelName } from './Panel';
import type { Preferences } from './preferences';
import { Settings } from './Settings';
import { Sidebar } from './Sidebar';

interface Props {
  session: Session;
  preferences: Preferences;
}

export function App({ session, preferences }: Props) {
  if (session.phase === 'loading') return null;
  if (session.phase !== 'ready') return <Gate reason={session.phase} />;
  return <SignedIn session={session} preferences={preferences} />;
}

function SignedIn({ session, preferences }: Props) {
  const { assistant, call, video } = session;
  const [immersive, setImmersive] = useState(false);
  const [panel, setPanel] = useState<PanelName>();
  const { transcript, captions } = preferences.chosen;
  const staged = immersive || !transcript;
  const shown = { session, onClose: () => setPanel(undefined) };

  return (
    <div class={immersive ? 'app immersive' : 'app'}>
      <Sidebar session={session} onPanel={setPanel} />
      <main class={`main ${staged ? 'staged' : video ? 'with-video' : ''}`}>
        <Header session={session} immersive={immersive} onImmersive={setImmersive} onPanel={setPanel} />
        <Chat
          session={session}
          staged={staged}
          holdsCards={!staged}
          captions={!call || (immersive && captions)}
          view={[immersive, staged, panel].join()}
          onNewTab={() => openInNewTab(assistant?.name)}
        />
      </main>
      {panel === 'approvals' && <Approvals {...shown} />}
      {panel === 'settings' && <Settings {...shown} preferences={preferences} />}
      {panel === 'connections' && <Connections {...shown} />}
      {panel === 'delete' && <DeleteThread {...shown} />}
    </div>
  );
}
