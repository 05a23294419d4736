import { useEffect, useState } from 'preact/hooks';
import { listMicrophones } from '../call/microphone';
import { strings } from '../strings';
import { Picker } from './Picker';

export function MicrophonePicker({ chosen, onPick }: { chosen?: string; onPick(id?: string): void }) {
  const words = strings.settings;
  const microphones = useMicrophones();
  return (
    <section>
      <Picker
        label={words.microphone}
        value={microphones.some(([id]) => id === chosen) ? chosen : ''}
        options={[['', words.defaultMicrophone], ...microphones]}
        onPick={(id) => onPick(id || undefined)}
      />
      {microphones.length === 0 && <p class="fine">{words.unnamedMicrophones}</p>}
    </section>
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
