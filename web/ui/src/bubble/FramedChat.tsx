import { useEffect, useState } from 'preact/hooks';
import { Chat } from '../app/Chat';
import { NoticeBar } from '../components/NoticeBar';
import { Framing } from '../components/useArming';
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

/** The chat, in a frame that the page around it may cover or move. */
export function FramedChat({ controller: { sight, settings, openTab }, session, staged, view }: Props) {
  const obscured = !!sight?.obscured;
  const warned = useLasting(obscured && session.conversation.pending.length > 0 && !!settings?.open, WARN_MS);
  return (
    <Framing value={{ obscured, disturbances: sight?.disturbances ?? 0 }}>
      <Chat session={session} staged={staged} captions={!session.call} view={`${view} ${warned}`} onNewTab={openTab}>
        {warned && <NoticeBar notice={{ text: strings.bubble.obscured, newTab: true }} onNewTab={openTab} />}
      </Chat>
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
