import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf, Refusal, sentence } from '../api/client';
import { Note } from './Note';

export type FormState<T> = ReturnType<typeof useForm<T>>;

/** Whether an error at a location such as "voice[0].provider" belongs to a field. */
const within = (location: string, field: string) =>
  location.startsWith(field) && /^($|[.[])/.test(location.slice(field.length));

/** What was typed, and what the server had against it. A refusal never changes the values. */
export function useForm<T>(initial: T) {
  const [saved, setSaved] = useState(initial);
  const [values, setValues] = useState(initial);
  const [errors, setErrors] = useState<Record<string, string>>({});
  const [failure, setFailure] = useState({ text: '' });
  const [busy, setBusy] = useState('');
  const runningRef = useRef(false);
  const element = useRef<HTMLFormElement>(null);

  useLayoutEffect(() => {
    const first = element.current?.querySelector<HTMLElement>('[aria-invalid=true], .failure');
    first?.closest('details')?.setAttribute('open', '');
    first?.focus({ preventScroll: true });
    first?.scrollIntoView({ block: 'center' });
  }, [failure]);

  function refuse(error: unknown) {
    const fields = error instanceof Refusal ? error.fields : {};
    const shown = [...(element.current?.querySelectorAll<HTMLElement>('[data-field]') ?? [])];
    const homeless = Object.entries(fields)
      .filter(([location]) => !shown.some(({ dataset }) => within(location, dataset.field!)))
      .map(([, message]) => sentence(message));
    setErrors(fields);
    setFailure({ text: Object.keys(fields).length > 0 ? homeless.join(' ') : messageOf(error) });
  }

  return {
    values,
    element,
    /** The name of the action under way. */
    busy,
    failure: failure.text,
    changed: values !== saved && JSON.stringify(values) !== JSON.stringify(saved),
    set(patch: Partial<T>) {
      setValues((before) => ({ ...before, ...patch }));
      const stands = ([location]: [string, string]) => !Object.keys(patch).some((field) => within(location, field));
      setErrors((before) => Object.fromEntries(Object.entries(before).filter(stands)));
    },
    reset(to: T) {
      setSaved(to);
      setValues(to);
    },
    error: (field: string, match?: 'exactly') =>
      Object.entries(errors)
        .flatMap(([location, message]) =>
          (match ? location === field : within(location, field)) ? sentence(message) : [],
        )
        .join(' '),
    /** Runs one action at a time, and puts its refusal beside the fields at fault. */
    async run(action: () => unknown, name = 'submit') {
      if (runningRef.current) return;
      runningRef.current = true;
      setBusy(name);
      setErrors({});
      setFailure({ text: '' });
      try {
        await action();
      } catch (error) {
        refuse(error);
      }
      runningRef.current = false;
      setBusy('');
    },
  };
}

interface Props<T> {
  form: FormState<T>;
  onSubmit(values: T): unknown;
  /** The submit button's label. Without one, the form is only for reading. */
  action?: string;
  danger?: boolean;
  /** What stands beside the submit button. */
  beside?: ComponentChildren;
  class?: string;
  children?: ComponentChildren;
}

export function Form<T>({ form, onSubmit, action, danger, beside, children, ...rest }: Props<T>) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    event.stopPropagation();
    if (!event.submitter?.matches('.form-actions > *')) return; // a button with no type also submits
    const unreadable = form.element.current!.querySelector<HTMLElement>('[data-unreadable]');
    if (unreadable) unreadable.focus();
    else if (action) void form.run(() => onSubmit(form.values));
  }
  return (
    <form ref={form.element} class={`form ${rest.class ?? ''}`} noValidate onSubmit={submit}>
      {children}
      {form.failure && (
        <div class="failure" tabIndex={-1}>
          <Note tone="bad">{form.failure}</Note>
        </div>
      )}
      {action && (
        <div class="form-actions">
          {beside}
          <button class={`button ${danger ? 'danger' : 'primary'}`} aria-busy={form.busy === 'submit'}>
            {action}
          </button>
        </div>
      )}
    </form>
  );
}
