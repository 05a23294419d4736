import { strings } from '../strings';

/** The picture alone: the call plays the sound, and the transcript is the captions. */
export function Avatar({ stream }: { stream: MediaStream }) {
  return <video class="avatar" srcObject={stream} aria-label={strings.call.avatar} autoplay muted playsinline />;
}
