import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Button } from './Button';
import { Dialog } from './Dialog';

/** A value to take elsewhere, with a button that copies it. */
export function Copy({ label, text, hint }: { label: string; text: string; hint?: string }) {
  const [outcome, setOutcome] = useState('');
  const value = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(''), 2500);
    return () => clearTimeout(timer);
  }, [outcome]);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome('Copied');
    } catch {
      getSelection()?.selectAllChildren(value.current!); // plain http has no clipboard
      setOutcome('Selected: copy it with the keyboard');
    }
  }
  return (
    <figure class="copy" aria-label={label}>
      <figcaption>
        {label} <output>{outcome}</output>
      </figcaption>
      <div>
        <pre ref={value}>{text}</pre>
        <Button look="small" icon="copy" about={label} onClick={copy}>
          Copy
        </Button>
      </div>
      {hint && <p class="fine">{hint}</p>}
    </figure>
  );
}

interface OnceProps {
  title: string;
  label: string;
  text: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A secret that the server will not give again. */
export function ShownOnce({ title, label, text, onClose, children }: OnceProps) {
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <Copy label={label} text={text} hint="Copy it now: it is not shown again." />
      <div class="form-actions">
        <Button look="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
