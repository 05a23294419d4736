import type { ComponentChildren } from 'preact';
import { Icon, type IconName } from './Icon';

interface Props {
  look?: string;
  icon?: IconName;
  children: ComponentChildren;
  /** Tells apart the buttons of a list's rows, for a screen reader. */
  about?: string;
}

export function Button({
  look = '',
  icon,
  children,
  about,
  busy,
  ...rest
}: Props & { onClick?(): unknown; disabled?: boolean; busy?: boolean }) {
  return (
    <button {...rest} type="button" class={`button ${look}`} aria-busy={busy}>
      {icon && <Icon name={icon} />}
      {children}
      {about && <span class="unseen"> {about}</span>}
    </button>
  );
}

/** A link that looks like a button. One that leaves the console opens in a new tab. */
export function LinkButton({ look = '', icon, children, about, href }: Props & { href: string }) {
  return (
    <a class={`button ${look}`} href={href} target={href.startsWith('#') ? undefined : '_blank'} rel="noreferrer">
      {icon && <Icon name={icon} />}
      {children}
      {about && <span class="unseen"> {about}</span>}
    </a>
  );
}

export function IconButton({
  icon,
  label,
  ...rest
}: {
  icon: IconName;
  label: string;
  onClick(): unknown;
  disabled?: boolean;
}) {
  return (
    <button {...rest} type="button" class="button quiet round" aria-label={label} title={label}>
      <Icon name={icon} />
    </button>
  );
}
