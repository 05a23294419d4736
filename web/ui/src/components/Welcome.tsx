import type { ComponentChildren } from 'preact';
import type { Assistant } from '../protocol/types';
import { strings } from '../strings';
import { Icon } from './Icon';
import { Orb } from './Orb';

const words = strings.welcome;

interface Props {
  assistant?: Assistant;
  onCall(): void;
  children: ComponentChildren;
}

export function Welcome({ assistant, onCall, children }: Props) {
  if (!assistant) return <p class="welcome">{words.noAssistant}</p>;
  return (
    <section class="welcome">
      <Orb state="rest" />
      <h2>{(assistant.voice ? words.title : words.titleTextOnly)(assistant.title || assistant.name)}</h2>
      <p>{words.text}</p>
      {assistant.voice && (
        <button class="button primary large" onClick={onCall}>
          <Icon name="mic" />
          {strings.call.start}
        </button>
      )}
      {children}
    </section>
  );
}
