import { useLayoutEffect, useState } from 'preact/hooks';
import { CardFrame, type CardProps } from '../components/CardFrame';
import { Icon } from '../components/Icon';
import { Literal } from '../components/Literal';
import { useArming } from '../components/useArming';
import { Refusal } from '../protocol/api';
import type { Approval } from '../protocol/types';
import { strings } from '../strings';
import { adopt } from '../styles/adopt';
import { type Draft, type Field, fieldsOf, firstDraft, read } from './form';
import { FormField } from './FormField';

/** question.css, put here by the build. */
declare const QUESTION_CSS: string;
adopt(QUESTION_CSS);

const words = strings.question;

/** A tool's form, or the secure prompt, whose one field goes to the credential store. */
export function QuestionCard({ session, approval, layout, onAnswer }: CardProps) {
  const { message, schema, host } = approval.question ?? {};
  const secret = approval.kind === 'secret';
  const fields = secret ? [secretField()] : fieldsOf(schema);
  const [form, setForm] = useState<HTMLFormElement | null>(null);
  const drafts = session.conversation.draftsOf<Draft>(approval);
  const [faults, setFaults] = useState(new Map<string, string>());
  const [failures, setFailures] = useState(0);
  const [sending, setSending] = useState(false);
  const { guarded, refused } = useArming(layout);
  const draftOf = (field: Field) => drafts.get(field.name) ?? firstDraft(field);

  useLayoutEffect(() => form?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus(), [form, failures]);

  function change({ name }: Field, draft: Draft) {
    drafts.set(name, draft);
    setFaults(new Map([...faults].filter(([faulty]) => faulty !== name)));
  }

  function fail(found: [string, string][]) {
    setFaults(new Map(found));
    setFailures((count) => count + 1);
    return approval;
  }

  async function send(request: () => Promise<unknown>) {
    setSending(true);
    onAnswer();
    await request();
    setSending(false);
  }

  function submit() {
    // A date that is half typed has no value, but is not empty.
    const halfTyped = [...form!.querySelectorAll('input')].filter(({ validity }) => validity.badInput);
    const answers = fields.map((field) => ({
      name: field.name,
      ...(halfTyped.some(({ name }) => name === field.name)
        ? { fault: words.faults.date }
        : read(field, draftOf(field))),
    }));
    const found = answers.flatMap(({ name, fault }): [string, string][] => (fault ? [[name, fault]] : []));
    if (found.length > 0) return fail(found);
    const values = Object.fromEntries(
      answers.map((answer) => [answer.name, 'value' in answer ? answer.value : undefined]),
    );
    const request = session.api
      .json<Approval>(
        'POST',
        `approvals/${approval.id}/answer`,
        secret ? values : { values },
        AbortSignal.timeout(8000),
      )
      .catch((error) => fail(faultsIn(error, fields)));
    return send(() => session.answer(approval, request));
  }

  return (
    <CardFrame session={session} approval={approval} refused={refused}>
      <form ref={setForm} class="question" noValidate onSubmit={(event) => event.preventDefault()}>
        <p class="asked" dir="auto">
          {message}
        </p>
        {secret && (
          <p class="assurance">
            <Icon name="lock" />
            <span>
              {words.onlyFor}{' '}
              <strong>
                <Literal text={host ?? ''} />
              </strong>
              <br />
              {words.neverSeen}
            </span>
          </p>
        )}
        {fields.length > 0 && (
          <div class="fields">
            {fields.map((field) => (
              <FormField
                key={field.name}
                field={field}
                draft={draftOf(field)}
                fault={faults.get(field.name)}
                masked={secret}
                onChange={(draft) => change(field, draft)}
              />
            ))}
          </div>
        )}
        {!secret && fields.length > 0 && <p class="fine">{words.noSecrets}</p>}
        <fieldset class="choices" disabled={sending}>
          <button class="button primary" {...guarded(submit)}>
            <Icon name={secret ? 'lock' : 'check'} />
            {secret ? words.saveSecret : fields.length > 0 ? words.submit : words.proceed}
          </button>
          <button type="button" class="button" onClick={() => send(() => session.decide(approval, 'deny'))}>
            {words.decline}
          </button>
        </fieldset>
      </form>
    </CardFrame>
  );
}

const secretField = (): Field => ({ name: 'secret', type: 'string', title: words.secret, required: true });

/** The server's faults, by field. A failure that belongs to no field is thrown on, for the notice bar. */
function faultsIn(error: unknown, fields: Field[]): [string, string][] {
  const found = (error instanceof Refusal ? error.errors : [])
    .map(({ location = '', message }): [string, string] => [location.replace(/^body\.(values\.)?/, ''), message])
    .filter(([name]) => fields.some((field) => field.name === name));
  if (found.length === 0) throw error;
  return found;
}
