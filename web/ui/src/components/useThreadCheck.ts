import { useEffect } from 'preact/hooks';
import type { Session } from '../state/session';

/** When the event stream is lost, its thread may have been deleted on another device. */
export function useThreadCheck(session: Session) {
  const lost = session.conversation.link === 'lost';
  useEffect(() => {
    if (lost) session.refresh();
  }, [lost, session]);
}
