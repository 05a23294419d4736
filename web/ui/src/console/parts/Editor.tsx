// What the screens that edit one record have in common.

import type { ComponentChildren, ComponentProps } from 'preact';
import { capital } from '../api/client';
import { useLoad } from '../api/useLoad';
import { go, useLeaveWarning } from '../router';
import { Button } from './Button';
import { confirm, type Question } from './Confirm';
import { Form, type FormState } from './Form';
import { Note } from './Note';
import { Loaded, Page } from './Page';
import { attempt, toast } from './Toast';

export interface Kind {
  /** As in "Save site". */
  noun: string;
  /** The screen that lists them. */
  list: [path: string, title: string];
}

const back = ({ list: [path, title] }: Kind): [string, string] => [`#${path}`, title];

interface OpeningProps<T> {
  kind: Kind;
  load(): Promise<T>;
  children(data: T): ComponentChildren;
}

/** Stands in for an editor until what it needs has come. */
export function Opening<T extends object>({ kind, load, children }: OpeningProps<T>) {
  const loading = useLoad(load);
  if (loading.data) return <>{children(loading.data)}</>;
  return (
    <Page title={capital(kind.noun)} back={back(kind)}>
      <Loaded from={loading}>{() => null}</Loaded>
    </Page>
  );
}

/** The question before a record is removed, and the request that removes it. */
export type Removal = Omit<Question, 'action'>;

interface PageProps<T> extends ComponentProps<typeof Page> {
  kind: Kind;
  /** Absent while the record is new. */
  saved?: T;
  removal(saved: T): Removal | Promise<Removal>;
}

export function EditorPage<T extends { id: string; declared?: boolean }>(props: PageProps<T>) {
  const { kind, saved, removal, actions, children, ...page } = props;

  async function remove(record: T) {
    const question = await removal(record);
    confirm({
      ...question,
      action: `Remove ${kind.noun}`,
      async run() {
        await question.run();
        go(kind.list[0]);
        toast(`${capital(kind.noun)} removed`);
      },
    });
  }

  const removeButton = saved && !saved.declared && (
    <Button look="wary" onClick={() => attempt(() => remove(saved))}>
      Remove
    </Button>
  );
  return (
    <Page
      {...page}
      back={back(kind)}
      actions={
        (removeButton || actions) && (
          <>
            {removeButton}
            {actions}
          </>
        )
      }
    >
      {saved?.declared && (
        <Note title="Declared in the configuration file">
          <p>It is read-only here. To change it, edit the file and restart the server. The demo’s own are fixed.</p>
        </Note>
      )}
      {children}
    </Page>
  );
}

interface FormProps<T> {
  kind: Kind;
  form: FormState<T>;
  onSubmit(values: T): unknown;
  readOnly?: boolean;
  children: ComponentChildren;
}

export function EditorForm<T>({ kind, readOnly, ...rest }: FormProps<T>) {
  const { changed } = rest.form;
  useLeaveWarning(changed);
  return (
    <Form
      {...rest}
      class="editor"
      action={readOnly ? undefined : `Save ${kind.noun}`}
      beside={<span class="fine">{changed && 'Unsaved changes'}</span>}
    />
  );
}
