import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Loading } from '../api/useLoad';
import { Button } from './Button';
import { Icon, type IconName } from './Icon';
import { Note } from './Note';

interface Props {
  title: string;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** Names the tab, and takes the focus so that a screen reader announces the new screen. */
export function Title({ text }: { text: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => void (document.title = `${text} · Sayso console`), [text]);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    heading.current!.focus({ preventScroll: true });
  }, []);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {text}
    </h1>
  );
}

export function Page({ title, lead, actions, back, children }: Props & { back?: [href: string, label: string] }) {
  return (
    <div class="page">
      <header class="heading">
        <div>
          {back && (
            <a class="back" href={back[0]}>
              <Icon name="back" />
              {back[1]}
            </a>
          )}
          <Title text={title} />
          {lead && <p>{lead}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

/** A titled part of a screen. A plain one has no box, for a table that brings its own. */
export function Section({ title, lead, actions, plain, children }: Props & { plain?: boolean }) {
  return (
    <section class={plain ? 'section' : 'section panel'}>
      <div class="heading">
        <div>
          <h2>{title}</h2>
          {lead && <p>{lead}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children, actions }: Props & { icon: IconName }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      <p>{children}</p>
      {actions}
    </div>
  );
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children(data: T): ComponentChildren }) {
  return (
    <>
      {from.error && (
        <Note tone="bad" title="This could not be loaded">
          <p>{from.error}</p>
          <Button look="small" onClick={from.reload}>
            Try again
          </Button>
        </Note>
      )}
      {from.data === undefined ? !from.error && <p class="loading">Loading…</p> : children(from.data)}
    </>
  );
}

/** Named values. Those that are empty are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
