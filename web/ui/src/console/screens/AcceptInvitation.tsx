import { api } from '../api/client';
import { useLoad } from '../api/useLoad';
import { Check, Field, Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { enter } from '../session';
import { DeadLink, Door, PASSWORD_HINT, SingleSignOn } from './Door';

/** Also where a password reset link leads. */
export function AcceptInvitation({ code }: { code: string }) {
  const { data, error } = useLoad(() => api('GET /v1/auth/invitation', { query: { code } }));
  const methods = useLoad(() => api('GET /v1/auth/methods')).data;
  const form = useForm({ name: '', password: '', existing: false });
  if (error) return <DeadLink why={error} advice="Ask whoever sent it for a new one." />;
  if (!data) return null;
  const { existing } = form.values;

  return (
    <Door
      title={data.reset ? 'Choose a new password' : `Join ${data.title || data.workspace}`}
      lead={!data.reset && `You are invited as ${data.role === 'learner' ? 'a' : 'an'} ${data.role}.`}
    >
      <Form
        form={form}
        class="panel"
        action={data.reset ? 'Set password' : 'Accept invitation'}
        onSubmit={async (values) => enter(await api('POST /v1/auth/accept-invitation', { body: { code, ...values } }))}
      >
        <Field label="Email">
          {(control) => <input {...control} class="input" readOnly autocomplete="username" value={data.email} />}
        </Field>
        {!data.reset && <Check form={form} name="existing" label="I already have an account here" />}
        {!data.reset && !existing && <Text form={form} name="name" label="Your name" optional autocomplete="name" />}
        <Text
          form={form}
          name="password"
          kind="password"
          label="Password"
          autocomplete={existing ? 'current-password' : 'new-password'}
          hint={existing ? 'The one that you sign in with.' : PASSWORD_HINT}
        />
      </Form>
      {!data.reset && <SingleSignOn method={methods?.oidc} invite={code} />}
    </Door>
  );
}
