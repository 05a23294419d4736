import { useId } from 'preact/hooks';
import { Icon } from '../components/Icon';

interface Props {
  label: string;
  value?: string;
  /** Each option's value and its name. */
  options: [string, string][];
  disabled?: boolean;
  onPick(value: string): void;
}

export function Picker({ label, value, options, disabled, onPick }: Props) {
  const id = useId();
  return (
    <div class="picker">
      <label for={id}>{label}</label>
      <select id={id} disabled={disabled} value={value} onChange={({ currentTarget }) => onPick(currentTarget.value)}>
        {options.map(([option, name]) => (
          <option key={option} value={option}>
            {name}
          </option>
        ))}
      </select>
      <Icon name="chevron" />
    </div>
  );
}
