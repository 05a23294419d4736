import { api } from '../api/client';
import { useLoad } from '../api/useLoad';
import { Text } from '../parts/fields';
import { Form, useForm } from '../parts/Form';
import { enter } from '../session';
import { DeadLink, Door, PASSWORD_HINT } from './Door';

export function SetUp({ code }: { code: string }) {
  const { data, error } = useLoad(() => api('GET /v1/auth/setup', { query: { code } }));
  if (error)
    return (
      <DeadLink
        why={error}
        advice="A set-up link works once. Until it is used, the server prints a new one each time it starts."
      />
    );
  return data ? <FirstAccount code={code} declared={data.workspaces ?? []} /> : null;
}

function FirstAccount({ code, declared }: { code: string; declared: string[] }) {
  const form = useForm({ name: '', email: '', password: '', workspace: declared[0] ?? '' });
  const hint =
    declared.length > 0
      ? `One from the configuration file (${declared.join(', ')}), or a new name.`
      : 'A short name, such as riverside. It cannot be changed later.';
  return (
    <Door title="Set up Sayso" lead="Make the first account. It owns the workspace, and can invite others.">
      <Form
        form={form}
        class="panel"
        action="Create account"
        onSubmit={async (values) => enter(await api('POST /v1/auth/setup', { body: { code, ...values } }))}
      >
        <Text form={form} name="name" label="Your name" optional autocomplete="name" />
        <Text form={form} name="email" kind="email" label="Email" autocomplete="username" />
        <Text
          form={form}
          name="password"
          kind="password"
          label="Password"
          autocomplete="new-password"
          hint={PASSWORD_HINT}
        />
        <Text form={form} name="workspace" kind="code" label="Workspace" hint={hint} />
      </Form>
    </Door>
  );
}
