import { useState } from 'preact/hooks';
import { strings } from '../strings';
import { closePanel, Panel, type PanelProps } from './Panel';

export function DeleteThread({ session, onClose }: PanelProps) {
  const [thread] = useState(session.conversation.thread!); // the one asked about, whatever is shown later

  function confirm() {
    closePanel();
    void session.deleteThread(thread);
  }

  return (
    <Panel session={session} title={strings.thread.confirm} small onClose={onClose}>
      <p>{strings.thread.consequence}</p>
      <div class="actions">
        <button class="button" onClick={closePanel}>
          {strings.cancel}
        </button>
        <button class="button danger" onClick={confirm}>
          {strings.thread.delete}
        </button>
      </div>
    </Panel>
  );
}
