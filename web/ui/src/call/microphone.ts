export type MicrophoneProblem = 'mic_insecure' | 'mic_blocked' | 'mic_site_blocked' | 'mic_missing' | 'mic_busy';

/** Asks for the microphone, or names why there is none. A chosen device that has gone gives way to the default. */
export async function openMicrophone(device?: string): Promise<MediaStream | MicrophoneProblem> {
  if (!isSecureContext) return 'mic_insecure';
  try {
    return await navigator.mediaDevices.getUserMedia({
      audio: {
        echoCancellation: true,
        noiseSuppression: true,
        autoGainControl: true,
        channelCount: 1,
        ...(device && { deviceId: { exact: device } }),
      },
    });
  } catch (error) {
    const { name } = error as Error;
    if (name === 'NotAllowedError' || name === 'SecurityError') {
      return (await siteForbids()) ? 'mic_site_blocked' : 'mic_blocked';
    }
    if (device) return openMicrophone();
    return name === 'NotReadableError' || name === 'AbortError' ? 'mic_busy' : 'mic_missing';
  }
}

export async function listMicrophones(): Promise<MediaDeviceInfo[]> {
  const devices = (await navigator.mediaDevices?.enumerateDevices().catch(() => [])) ?? [];
  return devices.filter(({ kind }) => kind === 'audioinput');
}

/** Only Chromium says so outright. Elsewhere, a frame that may not use microphones is shown none. */
async function siteForbids(): Promise<boolean> {
  const { featurePolicy } = document as { featurePolicy?: { allowsFeature(name: string): boolean } };
  if (featurePolicy) return !featurePolicy.allowsFeature('microphone');
  return parent !== window && (await listMicrophones()).length === 0;
}
