import { useState } from 'preact/hooks';
import type { Assistant } from '../protocol/types';
import { strings } from '../strings';
import { Icon } from './Icon';

const words = strings.commands;

interface Props {
  assistant: Assistant;
  /** Always lists the commands, rather than on request. */
  spread: boolean;
  onPick(command: string): void;
}

/** Says that a command demo is not a language model, and lists what it understands. */
export function Commands({ assistant: { voice, text, commands }, spread, onPick }: Props) {
  const [open, setOpen] = useState(false);
  if (!voice?.commands_only && !text?.commands_only) return null;
  const listed = !!commands?.length;
  let where = words.both;
  if (text && !text.commands_only) where = words.voice;
  if (voice && !voice.commands_only) where = words.text;

  return (
    <section class="commands" aria-label={words.list}>
      <p class="fine">
        {where} {listed && spread && words.tryOne}
        {listed && !spread && (
          <button class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
            {words.list}
            <Icon name="chevron" />
          </button>
        )}
      </p>
      {(spread || open) && (
        <ul>
          {commands?.map((command) => (
            <li key={command}>
              <button class="chip" onClick={() => onPick(command)}>
                {command}
              </button>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
