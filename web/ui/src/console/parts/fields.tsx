import type { ComponentChildren } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { FormState } from './Form';
import { Icon } from './Icon';

type KeysOf<T, V> = { [K in keyof T]-?: NonNullable<T[K]> extends V ? K : never }[keyof T] & string;

interface Labelled {
  label: string;
  hint?: ComponentChildren;
  optional?: boolean;
}

interface Bound<T, V> extends Labelled {
  form: FormState<T>;
  name: KeysOf<T, V>;
  disabled?: boolean;
}

export type Options = readonly (readonly [value: string, label: string, hint?: string])[];

/** Drops the spaces, line ends and zero-width characters that come with a paste. */
export const tidy = (text: string) => text.replaceAll(/^[\s\u200B-\u200D\u2060]+|[\s\u200B-\u200D\u2060]+$/g, '');
/** The items of a list typed with commas, spaces or line ends between them. */
export const items = (text: string) =>
  text
    .split(/[\s,]+/)
    .map(tidy)
    .filter(Boolean);

export const verbatim = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

export function FieldError({ id, text }: { id?: string; text?: string }) {
  if (!text) return null;
  return (
    <p id={id} class="field-error" role="alert">
      <Icon name="alert" />
      {text}
    </p>
  );
}

interface FieldProps extends Labelled {
  name?: string;
  error?: string;
  children(control: { id: string; 'aria-invalid': boolean; 'aria-describedby'?: string }): ComponentChildren;
}

/** A label, a control, and under it the hint or the error. */
export function Field({ label, hint, optional, name, error, children }: FieldProps) {
  const id = useId();
  const note = error || hint ? `${id}-note` : undefined;
  return (
    <div class="field" data-field={name}>
      <div>
        <label for={id}>{label}</label>
        {optional && <span class="fine"> optional</span>}
      </div>
      {children({ id, 'aria-invalid': !!error, 'aria-describedby': note })}
      <FieldError id={note} text={error} />
      {hint && (
        <p id={error ? undefined : note} class="fine">
          {hint}
        </p>
      )}
    </div>
  );
}

interface TextProps<T> extends Bound<T, string> {
  /** A secret is masked like a password, but browsers do not offer to fill or save it. */
  kind?: 'text' | 'code' | 'email' | 'password' | 'secret';
  rows?: number;
  placeholder?: string;
  autocomplete?: string;
}

export function Text<T>({
  form,
  name,
  kind = 'text',
  rows,
  disabled,
  placeholder,
  autocomplete,
  ...field
}: TextProps<T>) {
  const shared = {
    ...(kind !== 'text' && verbatim),
    name,
    placeholder,
    readOnly: disabled,
    autocomplete: autocomplete ?? 'off',
    class: `input ${kind}`,
    value: (form.values[name] ?? '') as string,
    onInput: (event: Event) => form.set({ [name]: (event.target as HTMLInputElement).value } as Partial<T>),
  };
  return (
    <Field {...field} name={name} error={form.error(name)}>
      {(control) =>
        rows ? (
          <textarea {...control} {...shared} rows={rows} dir="auto" />
        ) : kind === 'password' ? (
          <input {...control} {...shared} type="password" />
        ) : (
          <input {...control} {...shared} inputMode={kind === 'email' ? 'email' : undefined} />
        )
      }
    </Field>
  );
}

interface DropdownProps {
  value: string;
  options: Options;
  onChange(value: string): void;
  disabled?: boolean;
  'aria-label'?: string;
}

export function Dropdown({ options, onChange, ...rest }: DropdownProps) {
  const known = options.some(([value]) => value === rest.value);
  return (
    <span class="dropdown">
      <select {...rest} class="input" onChange={(event) => onChange(event.currentTarget.value)}>
        {(known ? options : [...options, [rest.value, rest.value]]).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <Icon name="chevron" />
    </span>
  );
}

export function Select<T>({ form, name, options, disabled, ...field }: Bound<T, string> & { options: Options }) {
  return (
    <Field {...field} name={name} error={form.error(name)}>
      {(control) => (
        <Dropdown
          {...control}
          options={options}
          disabled={disabled}
          value={(form.values[name] ?? '') as string}
          onChange={(value) => form.set({ [name]: value } as Partial<T>)}
        />
      )}
    </Field>
  );
}

interface TickProps {
  label: ComponentChildren;
  hint?: ComponentChildren;
  checked: boolean;
  onChange(checked: boolean): void;
  disabled?: boolean;
}

export function Tick({ label, hint, onChange, ...rest }: TickProps) {
  const id = useId();
  return (
    <div class="tick">
      <input
        {...rest}
        id={id}
        type="checkbox"
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <label for={id}>{label}</label>
      {hint && (
        <p id={`${id}-hint`} class="fine">
          {hint}
        </p>
      )}
    </div>
  );
}

export function Check<T>({ form, name, ...tick }: Bound<T, boolean>) {
  return (
    <div data-field={name}>
      <Tick {...tick} checked={!!form.values[name]} onChange={(on) => form.set({ [name]: on } as Partial<T>)} />
      <FieldError text={form.error(name)} />
    </div>
  );
}

/** Several controls under one name, with one place for their errors. */
export function Group({
  label,
  hint,
  name,
  error,
  children,
}: Omit<FieldProps, 'children'> & { children: ComponentChildren }) {
  return (
    <fieldset class="group" data-field={name}>
      <legend>{label}</legend>
      {hint && <p class="fine">{hint}</p>}
      {children}
      {error && (
        <div class="failure" tabIndex={-1}>
          <FieldError text={error} />
        </div>
      )}
    </fieldset>
  );
}

export const toggled = <V,>(list: readonly V[], value: V, on: boolean) =>
  on ? [...list, value] : list.filter((other) => other !== value);

/** A checkbox for each value that a list may hold. */
export function Checks<T>({ form, name, options, disabled, ...group }: Bound<T, string[]> & { options: Options }) {
  const chosen = (form.values[name] ?? []) as string[];
  return (
    <Group {...group} name={name} error={form.error(name)}>
      <div class={options.some(([, , hint]) => hint) ? 'columns' : 'row'}>
        {options.map(([value, label, hint]) => (
          <Tick
            key={value}
            label={label}
            hint={hint}
            disabled={disabled}
            checked={chosen.includes(value)}
            onChange={(on) => form.set({ [name]: toggled(chosen, value, on) } as Partial<T>)}
          />
        ))}
      </div>
    </Group>
  );
}

export function Switch({
  label,
  on,
  onChange,
  disabled,
}: {
  label: string;
  on: boolean;
  onChange(on: boolean): void;
  disabled?: boolean;
}) {
  return (
    <button
      type="button"
      class="switch"
      role="switch"
      aria-label={label}
      aria-checked={on}
      disabled={disabled}
      onClick={() => onChange(!on)}
    />
  );
}

interface InputProps extends Omit<FieldProps, 'children'> {
  value?: string;
  onInput(value: string): void;
  placeholder?: string;
}

/** A text field inside a list's row, where the form has no key for it. */
export function Input({ value = '', onInput, placeholder, ...field }: InputProps) {
  return (
    <Field {...field}>
      {(control) => (
        <input
          {...control}
          {...verbatim}
          class="input code"
          value={value}
          placeholder={placeholder}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

/** A whole number; zero shows as empty. */
export function Whole({
  value,
  onInput,
  placeholder,
  ...field
}: Omit<InputProps, 'value' | 'onInput'> & { value?: number; onInput(value: number): void }) {
  const [typed, setTyped] = useState(String(value || ''));
  const parse = (text: string) => (/^\d{0,12}$/.test(tidy(text)) ? Number(tidy(text)) : NaN);
  const bad = Number.isNaN(value);
  return (
    <Field {...field} error={bad ? 'Enter a whole number.' : field.error}>
      {(control) => (
        <input
          {...control}
          class="input"
          inputMode="numeric"
          data-unreadable={bad ? '' : undefined}
          placeholder={placeholder}
          value={Object.is(parse(typed), value ?? 0) ? typed : value || ''}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            onInput(parse(currentTarget.value));
          }}
        />
      )}
    </Field>
  );
}
