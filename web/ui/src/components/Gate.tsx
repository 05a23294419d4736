import { strings } from '../strings';

/** The page for someone who cannot get in. */
export function Gate({ reason }: { reason: 'signed_out' | 'expired' | 'unreachable' }) {
  const { title, text } = strings.gate[reason];
  return (
    <main class="gate">
      <img src="icon.svg" alt={strings.product} width="56" height="56" />
      <h1>{title}</h1>
      <p>{text}</p>
      {reason === 'unreachable' ? (
        <button class="button primary" onClick={() => location.reload()}>
          {strings.gate.retry}
        </button>
      ) : (
        <p class="fine">{strings.gate.operator}</p>
      )}
    </main>
  );
}
