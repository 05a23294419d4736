import { useEffect } from 'preact/hooks';
import { messageOf } from '../api/client';
import { Store, useStore } from '../store';
import { IconButton } from './Button';
import { Icon } from './Icon';

const SHOWN_MS = 4000;
const latest = new Store<{ text: string; failed?: boolean } | null>(null);
const dismiss = () => latest.set(null);

export const toast = (text: string) => latest.set({ text });
export const warn = (text: string) => latest.set({ text, failed: true });

/** Runs an action that has no form to show its failure in. */
export async function attempt(action: () => unknown) {
  try {
    await action();
  } catch (error) {
    warn(messageOf(error));
  }
}

/** Good news goes by itself; a failure stays until it is dismissed. */
export function Toast() {
  const shown = useStore(latest);
  useEffect(() => {
    const timer = shown && !shown.failed ? setTimeout(dismiss, SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <output class="toasts">
      {shown && (
        <span class="toast">
          <Icon name={shown.failed ? 'alert' : 'check'} />
          {shown.text}
          {shown.failed && <IconButton icon="close" label="Dismiss" onClick={dismiss} />}
        </span>
      )}
    </output>
  );
}
