import type { ComponentChildren } from 'preact';
import { Icon } from './Icon';

export type Tone = 'plain' | 'good' | 'ask' | 'bad';
const icons = { plain: 'info', good: 'check', ask: 'alert', bad: 'alert' } as const;

interface Props {
  tone?: Tone;
  title?: string;
  children?: ComponentChildren;
}

export function Note({ tone = 'plain', title, children }: Props) {
  return (
    <div class="note" data-tone={tone} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon name={icons[tone]} />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

export function Badge({ tone = 'plain', children }: Props) {
  return (
    <span class="pill" data-tone={tone}>
      {children}
    </span>
  );
}
