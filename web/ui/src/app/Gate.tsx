import { launched } from '../state/address';
import { strings } from '../strings';

const words = strings.gate;

/** The page for someone who cannot get in. */
export function Gate({ reason }: { reason: 'signed_out' | 'expired' | 'unreachable' }) {
  const { title, text } = words[reason];
  const unreachable = reason === 'unreachable';
  return (
    <main class="gate">
      <img src="icon.svg" alt={strings.product} width="56" height="56" />
      <h1>{title}</h1>
      <p>{launched && !unreachable ? words.relaunch : text}</p>
      {unreachable && (
        <button class="button primary" onClick={() => location.reload()}>
          {words.retry}
        </button>
      )}
      {!unreachable && !launched && (
        <>
          <a class="button primary large" href="console">
            {words.signIn}
          </a>
          <p class="fine">{words.operator}</p>
        </>
      )}
    </main>
  );
}
