import { useEffect, useState } from 'preact/hooks';
import { listMicrophones } from '../call/microphone';
import { language, languages } from '../language';
import { strings } from '../strings';
import type { Theme } from '../theme';
import { Panel, type PanelProps } from './Panel';
import { Picker } from './Picker';
import type { Preferences } from './preferences';

const words = strings.settings;

export function Settings({ session, preferences, onClose }: PanelProps & { preferences: Preferences }) {
  const { chosen } = preferences;
  const microphones = useMicrophones();
  const toggle = (name: 'transcript' | 'captions') => (
    <label class="toggle">
      <input type="checkbox" checked={chosen[name]} onChange={() => preferences.choose({ [name]: !chosen[name] })} />
      {words[name]}
    </label>
  );

  return (
    <Panel session={session} title={words.title} onClose={onClose}>
      <section>
        <Picker
          label={words.microphone}
          value={microphones.some(([id]) => id === chosen.microphone) ? chosen.microphone : ''}
          options={[['', words.defaultMicrophone], ...microphones]}
          onPick={(id) => preferences.choose({ microphone: id || undefined })}
        />
        {microphones.length === 0 && <p class="fine">{words.unnamedMicrophones}</p>}
      </section>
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

/** The ids and names of the microphones. Browsers name none until one has been allowed. */
function useMicrophones() {
  const [devices, setDevices] = useState<MediaDeviceInfo[]>([]);
  useEffect(() => {
    const list = () => void listMicrophones().then(setDevices);
    list();
    navigator.mediaDevices?.addEventListener('devicechange', list);
    return () => navigator.mediaDevices?.removeEventListener('devicechange', list);
  }, []);
  return devices
    .filter(({ label, deviceId }) => label && deviceId !== 'default')
    .map(({ deviceId, label }): [string, string] => [deviceId, label]);
}
