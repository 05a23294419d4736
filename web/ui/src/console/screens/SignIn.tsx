import { api } from '../api/client';
import { signInNotice } from '../api/token';
import { useLoad } from '../api/useLoad';
import { Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { Note } from '../parts/Note';
import { enter } from '../session';
import { useStore } from '../store';
import { Door, SingleSignOn } from './Door';

export function SignIn() {
  const methods = useLoad(() => api('GET /v1/auth/methods')).data;
  const notice = useStore(signInNotice);
  const form = useForm({ email: '', password: '' });
  if (methods?.setup) {
    return (
      <Door
        title="Sayso is not set up yet"
        lead="The server printed a one-time set-up link when it started. Open that link to make the first account."
      >
        <p class="fine">Lost it? Restart the server, and it prints a new one.</p>
      </Door>
    );
  }
  return (
    <Door title="Sign in to Sayso">
      {notice && <Note tone="bad">{notice}</Note>}
      <Form
        form={form}
        class="panel"
        action="Sign in"
        onSubmit={async (body) => enter(await api('POST /v1/auth/sign-in', { body }))}
      >
        <Text form={form} name="email" kind="email" label="Email" autocomplete="username" />
        <Text form={form} name="password" kind="password" label="Password" autocomplete="current-password" />
      </Form>
      <SingleSignOn method={methods?.oidc} />
      <p class="fine">Forgot your password? Whoever runs this server can make you a reset link.</p>
    </Door>
  );
}
