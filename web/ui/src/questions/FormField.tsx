import { useId } from 'preact/hooks';
import { Icon } from '../components/Icon';
import { strings } from '../strings';
import type { Draft, Field } from './form';

const words = strings.question;

const inputTypes: Record<string, string | undefined> = {
  email: 'email',
  uri: 'url',
  date: 'date',
  'date-time': 'datetime-local',
};

interface Props {
  field: Field;
  draft: Draft;
  fault?: string;
  /** It holds a secret. */
  masked?: boolean;
  onChange(draft: Draft): void;
}

export function FormField({ field, draft, fault, masked, onChange }: Props) {
  const { name, title, description, required, options, type, format = '' } = field;
  const id = useId();
  const label = (
    <>
      <bdi>{title || name}</bdi> {!required && type !== 'boolean' && <span class="fine">{words.optional}</span>}
    </>
  );
  const notes = (
    <div id={`${id}-notes`} class="notes">
      {description && (
        <p class="fine">
          <bdi>{description}</bdi>
        </p>
      )}
      {fault && (
        <p class="fault">
          <Icon name="alert" />
          <bdi>{fault}</bdi>
        </p>
      )}
    </div>
  );
  const control = { name, 'aria-describedby': `${id}-notes`, 'aria-invalid': !!fault };
  const box = (on: boolean, toggle: () => void) => (
    <input type="checkbox" {...control} checked={on} onChange={toggle} />
  );

  if (typeof draft === 'boolean') {
    return (
      <div class="field wide">
        <label class="tick">
          {box(draft, () => onChange(!draft))}
          {label}
        </label>
        {notes}
      </div>
    );
  }

  if (Array.isArray(draft)) {
    return (
      <fieldset class="field wide">
        <legend>{label}</legend>
        <div class="ticks">
          {options?.map(([value, text]) => (
            <label key={value} class="tick">
              {box(draft.includes(value), () =>
                onChange(draft.includes(value) ? draft.filter((picked) => picked !== value) : [...draft, value]),
              )}
              <bdi>{text}</bdi>
            </label>
          ))}
        </div>
        {notes}
      </fieldset>
    );
  }

  const entry = {
    ...control,
    id,
    required,
    value: draft,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <div class="picker">
          <select {...entry}>
            <option value="">{words.choose}</option>
            {options.map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </select>
          <Icon name="chevron" />
        </div>
      ) : (
        <input
          {...entry}
          type={(masked ? 'password' : (inputTypes[format] ?? 'text')) as 'text'}
          // A phone's number pad has no minus sign.
          inputMode={(field.minimum ?? -1) >= 0 ? (type === 'integer' ? 'numeric' : 'decimal') : undefined}
          dir={masked || format || type !== 'string' ? 'ltr' : 'auto'}
          // Browsers ignore "off" on a password, and would offer the learner's own.
          autocomplete={masked ? 'one-time-code' : 'off'}
        />
      )}
      {notes}
    </div>
  );
}
