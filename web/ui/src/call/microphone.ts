export type MicrophoneProblem = 'mic_insecure' | 'mic_blocked' | 'mic_missing' | 'mic_busy';

/** Asks for the microphone, or names why there is none. */
export async function openMicrophone(): Promise<MediaStream | MicrophoneProblem> {
  if (!isSecureContext) return 'mic_insecure';
  try {
    return await navigator.mediaDevices.getUserMedia({
      audio: { echoCancellation: true, noiseSuppression: true, autoGainControl: true, channelCount: 1 },
    });
  } catch (error) {
    const name = error instanceof Error ? error.name : '';
    if (name === 'NotAllowedError' || name === 'SecurityError') return 'mic_blocked';
    return name === 'NotReadableError' || name === 'AbortError' ? 'mic_busy' : 'mic_missing';
  }
}
