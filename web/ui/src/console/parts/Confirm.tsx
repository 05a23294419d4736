import type { ComponentChildren } from 'preact';
import { mistake } from '../api/client';
import { Store, useStore } from '../store';
import { FormDialog } from './Dialog';
import { Text, tidy } from './fields';
import { useForm } from './Form';

export interface Question {
  title: string;
  text: ComponentChildren;
  action: string;
  /** A name that must be typed first. */
  name?: string;
  run(): unknown;
}

const question = new Store<Question | null>(null);

/** Asks before something that cannot be undone. If `run` fails, the dialog stays and says why. */
export const confirm = (asked: Question) => question.set(asked);
const close = () => question.set(null);

export function Confirmation() {
  const asked = useStore(question);
  return asked && <Ask key={asked.title} {...asked} />;
}

function Ask({ title, text, action, name, run }: Question) {
  const form = useForm({ typed: '' });
  async function submit({ typed }: { typed: string }) {
    if (name && tidy(typed) !== name) throw mistake('typed', `That is not the name. Type ${name} exactly.`);
    await run();
    close();
  }
  return (
    <FormDialog title={title} form={form} action={action} danger onSubmit={submit} onClose={close}>
      <div class="stack">{text}</div>
      {name && <Text form={form} name="typed" kind="code" label={`Type ${name} to confirm`} />}
    </FormDialog>
  );
}
