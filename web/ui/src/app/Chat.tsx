import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { CallBar } from '../components/CallBar';
import { Cards } from '../components/Cards';
import { Commands } from '../components/Commands';
import { Composer, type ComposerHandle } from '../components/Composer';
import { NoticeBar } from '../components/NoticeBar';
import type { Session } from '../state/session';
import { strings } from '../strings';
import { Scene, type Staging } from './Scene';

interface Props extends Staging {
  session: Session;
  /** Changes whenever the cards have been moved or uncovered. */
  view: string;
  onNewTab(): void;
  /** Goes under the cards. */
  children?: ComponentChildren;
}

/** All that is under the header, in the app and in the bubble. */
export function Chat({ session, view, onNewTab, children, ...staging }: Props) {
  const { assistant, call, conversation, notice, video } = session;
  const composer = useRef<ComposerHandle>(null);
  const fresh = !conversation.thread && !call;
  const waiting = conversation.pending.length > 0;
  const lost = conversation.link === 'lost';
  const spoken = conversation.transcript.entries.some(({ message }) => message?.role === 'user');
  // Until the learner has said something in a call, the room that the transcript does not need shows what to say.
  const spread = fresh || (!!call && !video && !staging.staged && !spoken);
  const commands = assistant && (
    <Commands assistant={assistant} spread={spread} onPick={(text) => composer.current?.fill(text)} />
  );

  useEffect(() => {
    document.title = waiting ? strings.titleWithCard : strings.product;
    return () => void (document.title = strings.product);
  }, [waiting]);

  useEffect(() => {
    if (notice?.typeInstead && document.hasFocus()) composer.current?.focus();
  }, [notice]);

  // The thread may have been deleted on another device.
  useEffect(() => {
    if (lost) session.refresh();
  }, [lost, session]);

  return (
    <>
      <div class="scene">
        <Scene session={session} {...staging}>
          {spread && commands}
        </Scene>
        <Cards session={session} view={view} />
      </div>
      <div class="dock">
        {children}
        {notice && <NoticeBar notice={notice} onDismiss={session.dismissNotice} onNewTab={onNewTab} />}
        {call && <CallBar call={call} />}
        {assistant && <Composer session={session} handle={composer} offerCall={!fresh && !call && !!assistant.voice} />}
        {!spread && !waiting && commands}
        <p class="fine disclosure">
          {strings.aiNotice} {strings.translated}
        </p>
      </div>
    </>
  );
}
