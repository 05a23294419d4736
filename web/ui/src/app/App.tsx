import { useEffect, useRef, useState } from 'preact/hooks';
import { CallBar } from '../components/CallBar';
import { Cards } from '../components/Cards';
import { Commands } from '../components/Commands';
import { Composer, type ComposerHandle } from '../components/Composer';
import { NoticeBar } from '../components/NoticeBar';
import { useThreadCheck } from '../components/useThreadCheck';
import { openInNewTab } from '../state/address';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Approvals } from './Approvals';
import { Connections } from './Connections';
import { DeleteThread } from './DeleteThread';
import { Gate } from './Gate';
import { Header } from './Header';
import type { PanelName } from './Panel';
import type { Preferences } from './preferences';
import { Scene } from './Scene';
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
  const { assistant, call, conversation, notice } = session;
  const [immersive, setImmersive] = useState(false);
  const [panel, setPanel] = useState<PanelName>();
  const composer = useRef<ComposerHandle>(null);
  const { transcript, captions } = preferences.chosen;
  const staged = immersive || !transcript;
  const fresh = !conversation.thread && !call;
  const video = call?.status.info?.video ? call.status.video : undefined;
  const spoken = conversation.transcript.entries.some(({ message }) => message?.role === 'user');
  // Until the learner has said something in a call, the room that the transcript does not need shows what to say.
  const spread = fresh || (!!call && !video && !staged && !spoken);
  const commands = assistant && (
    <Commands assistant={assistant} spread={spread} onPick={(text) => composer.current?.fill(text)} />
  );
  const title = conversation.pending.length > 0 ? strings.titleWithCard : strings.product;
  const shown = { session, onClose: () => setPanel(undefined) };

  useEffect(() => {
    document.title = title;
    return () => void (document.title = strings.product);
  }, [title]);

  useEffect(() => {
    if (notice?.typeInstead) composer.current?.focus();
  }, [notice]);

  useThreadCheck(session);

  return (
    <div class={immersive ? 'app immersive' : 'app'}>
      <Sidebar session={session} onPanel={setPanel} />
      <main class={`main ${staged ? 'staged' : video ? 'with-video' : ''}`}>
        <Header session={session} immersive={immersive} onImmersive={setImmersive} onPanel={setPanel} />
        <div class="scene">
          <Scene
            session={session}
            video={video}
            staged={staged}
            holdsCards={!staged}
            captions={!call || (immersive && captions)}
          >
            {spread && commands}
          </Scene>
          <Cards session={session} view={[immersive, staged, panel].join()} />
        </div>
        <div class="dock">
          {notice && (
            <NoticeBar
              notice={notice}
              onDismiss={session.dismissNotice}
              onNewTab={() => openInNewTab(assistant?.name)}
            />
          )}
          {call && <CallBar call={call} />}
          {assistant && (
            <Composer session={session} handle={composer} offerCall={!fresh && !call && !!assistant.voice} />
          )}
          {!spread && conversation.pending.length === 0 && commands}
          <p class="fine disclosure">
            {strings.aiNotice} {strings.translated}
          </p>
        </div>
      </main>
      {panel === 'approvals' && <Approvals {...shown} />}
      {panel === 'settings' && <Settings {...shown} preferences={preferences} />}
      {panel === 'connections' && <Connections {...shown} />}
      {panel === 'delete' && <DeleteThread {...shown} />}
    </div>
  );
}
