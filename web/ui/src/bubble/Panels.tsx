import { Approvals } from '../app/Approvals';
import { DeleteThread } from '../app/DeleteThread';
import { MicrophonePicker } from '../app/MicrophonePicker';
import { Panel, type PanelName, type PanelProps } from '../app/Panel';
import { Toggle } from '../app/Toggle';
import { strings } from '../strings';
import { adopt } from '../styles/adopt';

declare const PANELS_CSS: string;
adopt(PANELS_CSS);

interface Props extends PanelProps {
  name: PanelName;
  transcript: boolean;
  onTranscript(on: boolean): void;
}

/** The bubble's dialogs. */
export function Panels({ name, transcript, onTranscript, ...shown }: Props) {
  const { session } = shown;
  if (name === 'approvals') return <Approvals {...shown} />;
  if (name === 'delete') return <DeleteThread {...shown} />;
  return (
    <Panel {...shown} title={strings.settings.title}>
      <MicrophonePicker chosen={session.microphone} onPick={(id) => session.chooseMicrophone(id)} />
      <section>
        <Toggle label={strings.settings.transcript} on={transcript} onChange={onTranscript} />
        <p class="fine">{strings.settings.transcriptHint}</p>
      </section>
    </Panel>
  );
}
