import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Button, IconButton } from './Button';
import { Form, type FormState } from './Form';

interface Props {
  title: string;
  onClose(): void;
  wide?: boolean;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, children }: Props) {
  const id = useId();
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current!;
    const opener = document.activeElement as HTMLElement | null;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('input:not([readonly]), textarea, select')?.focus();
    return () => queueMicrotask(() => (opener?.isConnected ? opener : document.querySelector('h1'))?.focus());
  }, []);
  return (
    <dialog ref={element} class={wide ? 'dialog wide' : 'dialog'} aria-labelledby={id} onClose={onClose}>
      <div class="dialog-title">
        <h2 id={id}>{title}</h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

interface FormProps<T> extends Props {
  form: FormState<T>;
  action: string;
  danger?: boolean;
  onSubmit(values: T): unknown;
}

/** A dialog that is one form. */
export function FormDialog<T>({ title, onClose, wide, ...form }: FormProps<T>) {
  return (
    <Dialog title={title} onClose={onClose} wide={wide}>
      <Form
        {...form}
        beside={
          <Button look="quiet" onClick={onClose}>
            Cancel
          </Button>
        }
      />
    </Dialog>
  );
}
