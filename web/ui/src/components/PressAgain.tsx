import type { ComponentChildren } from 'preact';
import { strings } from '../strings';

/** The small print under a guarded button, which gives way to word of a press that was not taken. */
export function PressAgain({ refused, children }: { refused: boolean; children?: ComponentChildren }) {
  return (
    <p class="fine small-print">
      {!refused && children}
      <strong aria-live="assertive">{refused && strings.card.pressAgain}</strong>
    </p>
  );
}
