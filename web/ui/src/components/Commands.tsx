import { useState } from 'preact/hooks';
import type { Assistant } from '../protocol/types';
import { strings } from '../strings';
import { Icon } from './Icon';

const words = strings.commands;
/** As many as fit under the welcome on a phone. */
const FIRST = 5;

interface Props {
  assistant: Assistant;
  /** Lists the first commands unasked. */
  spread: boolean;
  onPick(command: string): void;
}

/** Says that a command demo is not a language model, and lists what it understands. */
export function Commands({ assistant: { voice, text, commands }, spread, onPick }: Props) {
  const [open, setOpen] = useState(false);
  if (!voice?.commands_only && !text?.commands_only) return null;
  const listed = !!commands?.length;
  const shown = open ? commands : commands?.slice(0, FIRST);
  let where = words.both;
  if (text && !text.commands_only) where = words.voice;
  if (voice && !voice.commands_only) where = words.text;
  const toggle = (label: string) => (
    <button class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
      {label}
      <Icon name="chevron" />
    </button>
  );

  return (
    <section class="commands" aria-label={words.list}>
      <p class="fine">
        {where} {listed && spread && words.tryOne}
        {listed && !spread && toggle(words.list)}
      </p>
      {(spread || open) && (
        <ul>
          {shown?.map((command) => (
            <li key={command}>
              <button class="chip" onClick={() => onPick(command)}>
                {command}
              </button>
            </li>
          ))}
        </ul>
      )}
      {spread && listed && commands.length > FIRST && toggle(open ? strings.work.less : strings.work.more)}
    </section>
  );
}
