import { useEffect, useRef } from 'preact/hooks';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Avatar } from './Avatar';
import { CallBar, callState } from './CallBar';
import { Cards } from './Cards';
import { Commands } from './Commands';
import { Composer, type ComposerHandle } from './Composer';
import { Gate } from './Gate';
import { Header } from './Header';
import { NoticeBar } from './NoticeBar';
import { Orb } from './Orb';
import { Sidebar } from './Sidebar';
import { TranscriptView } from './TranscriptView';
import { Welcome } from './Welcome';

export function App({ session }: { session: Session }) {
  if (session.phase === 'loading') return null;
  if (session.phase !== 'ready') return <Gate reason={session.phase} />;
  return (
    <div class="app">
      <Sidebar session={session} />
      <Main session={session} />
    </div>
  );
}

function Main({ session }: { session: Session }) {
  const { assistant, call, conversation, notice } = session;
  const composer = useRef<ComposerHandle>(null);
  const fresh = !conversation.thread && !call;
  const video = call?.status.info?.video ? call.status.video : undefined;
  const waiting = conversation.pending.length > 0;
  // The server also stores what the notice bar says; once on the screen is enough.
  const entries = conversation.transcript.entries.filter(
    ({ message }) => message?.role !== 'notice' || message.text !== notice?.text,
  );
  // Until the learner has said something in a call, the room that the transcript does not need shows what to say.
  const opening = call && !video && !entries.some(({ message }) => message?.role === 'user');
  const spread = fresh || !!opening;
  const commands = assistant && (
    <Commands assistant={assistant} spread={spread} onPick={(text) => composer.current?.fill(text)} />
  );

  useEffect(() => {
    document.title = waiting ? strings.titleWithCard : strings.product;
    return () => void (document.title = strings.product);
  }, [waiting]);

  useEffect(() => {
    if (notice?.typeInstead) composer.current?.focus();
  }, [notice]);

  return (
    <main class={video ? 'main with-video' : 'main'}>
      <Header session={session} />
      <div class="scene">
        {video && <Avatar stream={video} />}
        {fresh ? (
          <Welcome assistant={assistant} onCall={session.startCall}>
            {commands}
          </Welcome>
        ) : (
          <TranscriptView
            key={conversation.thread}
            entries={entries}
            thinking={(call?.status ?? conversation).activity === 'thinking'}
            announce={!call && conversation.link === 'live'}
          >
            {opening && (
              <div class="welcome">
                <Orb state={callState(call.status)} />
                {commands}
              </div>
            )}
          </TranscriptView>
        )}
        <Cards session={session} />
      </div>
      <div class="dock">
        {notice && <NoticeBar notice={notice} onDismiss={session.dismissNotice} />}
        {call && <CallBar call={call} />}
        {assistant && <Composer session={session} handle={composer} offerCall={!fresh && !call && !!assistant.voice} />}
        {!spread && commands}
      </div>
    </main>
  );
}
