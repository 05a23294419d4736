import type { ComponentChildren } from 'preact';
import type { OidcMethod } from '../api/schema';
import { Note } from '../parts/Note';
import { Title } from '../parts/Page';

export const PASSWORD_HINT = 'At least 10 characters.';

/** The frame of the screens that come before sign-in. */
export function Door({
  title,
  lead,
  children,
}: {
  title: string;
  lead?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <main class="door">
      <header>
        <img src="icon.svg" alt="" width="48" height="48" />
        <Title text={title} />
        {lead && <p>{lead}</p>}
      </header>
      {children}
    </main>
  );
}

export function DeadLink({ why, advice }: { why: string; advice: string }) {
  return (
    <Door title="This link does not work" lead={advice}>
      <Note tone="bad">{why}</Note>
      <a class="button" href="#/">
        Go to sign-in
      </a>
    </Door>
  );
}

export function SingleSignOn({ method, invite }: { method?: OidcMethod; invite?: string }) {
  if (!method) return null;
  return (
    <a class="button" href={invite ? `${method.url}?invite=${encodeURIComponent(invite)}` : method.url}>
      Sign in with {method.label}
    </a>
  );
}
