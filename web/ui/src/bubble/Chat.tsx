import { useEffect, useRef, useState } from 'preact/hooks';
import { Scene } from '../app/Scene';
import { CallBar } from '../components/CallBar';
import { Cards } from '../components/Cards';
import { Commands } from '../components/Commands';
import { Composer, type ComposerHandle } from '../components/Composer';
import { NoticeBar } from '../components/NoticeBar';
import { Framing } from '../components/useArming';
import { useThreadCheck } from '../components/useThreadCheck';
import type { Session } from '../state/session';
import { strings } from '../strings';
import type { Controller } from './controller';

/** Opening and scrolling hide the frame for a moment, which is not worth a warning. */
const WARN_MS = 600;

interface Props {
  controller: Controller;
  session: Session;
  /** The transcript is off. */
  staged: boolean;
  /** Changes whenever the bubble has uncovered the cards. */
  view: string;
}

export function Chat({ controller: { sight, settings, openTab }, session, staged, view }: Props) {
  const { assistant, call, conversation, notice } = session;
  const composer = useRef<ComposerHandle>(null);
  const fresh = !conversation.thread && !call;
  const video = call?.status.info?.video ? call.status.video : undefined;
  const spoken = conversation.transcript.entries.some(({ message }) => message?.role === 'user');
  const spread = fresh || (!!call && !video && !staged && !spoken);
  const waiting = conversation.pending.length > 0;
  const obscured = !!sight?.obscured;
  const warned = useLasting(obscured && waiting && !!settings?.open, WARN_MS);
  const commands = assistant && (
    <Commands assistant={assistant} spread={spread} onPick={(text) => composer.current?.fill(text)} />
  );

  useEffect(() => {
    if (notice?.typeInstead && document.hasFocus()) composer.current?.focus();
  }, [notice]);

  useThreadCheck(session);

  useEffect(() => {
    document.title = waiting ? strings.titleWithCard : strings.product;
  }, [waiting]);

  return (
    <Framing value={{ obscured, disturbances: sight?.disturbances ?? 0 }}>
      <div class="scene">
        <Scene session={session} video={video} staged={staged} captions={!call}>
          {spread && commands}
        </Scene>
        <Cards session={session} view={`${view} ${warned}`} />
      </div>
      <div class="dock">
        {warned && <NoticeBar notice={{ text: strings.bubble.obscured, newTab: true }} onNewTab={openTab} />}
        {notice && <NoticeBar notice={notice} onDismiss={session.dismissNotice} onNewTab={openTab} />}
        {call && <CallBar call={call} />}
        {assistant && <Composer session={session} handle={composer} offerCall={!fresh && !call && !!assistant.voice} />}
        {!spread && !waiting && commands}
        <p class="fine disclosure">
          {strings.aiNotice} {strings.translated}
        </p>
      </div>
    </Framing>
  );
}

/** Tells whether a condition has held for this long. */
function useLasting(condition: boolean, ms: number) {
  const [lasted, setLasted] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLasted(condition), condition ? ms : 0);
    return () => clearTimeout(timer);
  }, [condition, ms]);
  return lasted && condition;
}
