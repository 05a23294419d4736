import { language, languages } from '../language';
import { strings } from '../strings';
import type { Theme } from '../theme';
import { MicrophonePicker } from './MicrophonePicker';
import { Panel, type PanelProps } from './Panel';
import { Picker } from './Picker';
import type { Preferences } from './preferences';
import { Toggle } from './Toggle';

const words = strings.settings;

export function Settings({ session, preferences, onClose }: PanelProps & { preferences: Preferences }) {
  const { chosen } = preferences;
  const toggle = (name: 'transcript' | 'captions') => (
    <Toggle label={words[name]} on={chosen[name]} onChange={(on) => preferences.choose({ [name]: on })} />
  );

  return (
    <Panel session={session} title={words.title} onClose={onClose}>
      <MicrophonePicker chosen={chosen.microphone} onPick={(microphone) => preferences.choose({ microphone })} />
      <section>
        <Picker
          label={words.language}
          value={language()}
          options={Object.entries(languages)}
          onPick={(tag) => preferences.choose({ language: tag })}
        />
        {strings.translated && <p class="fine">{strings.translated}</p>}
      </section>
      <Picker
        label={words.theme}
        value={chosen.theme}
        options={Object.entries(words.themes)}
        onPick={(theme) => preferences.choose({ theme: theme as Theme })}
      />
      <section>
        {toggle('transcript')}
        <p class="fine">{words.transcriptHint}</p>
        {toggle('captions')}
      </section>
    </Panel>
  );
}
