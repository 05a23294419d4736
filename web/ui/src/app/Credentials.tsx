import { useState } from 'preact/hooks';
import { Icon } from '../components/Icon';
import { Literal } from '../components/Literal';
import type { Api } from '../protocol/api';
import { strings } from '../strings';

const words = strings.connections;

export interface Credential {
  id: string;
  name: string;
  shared: boolean;
  hosts: string[] | null;
}

/** Runs a request and then shows what it changed. */
export type Change = (request: () => Promise<unknown>) => Promise<void>;

export function Credentials({ credentials, api, change }: { credentials: Credential[]; api: Api; change: Change }) {
  const [editing, setEditing] = useState<Credential | 'new'>();
  const [removing, setRemoving] = useState<string>();

  function save(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const [name, value] = [form.get('name'), form.get('value')];
    const hosts = String(form.get('hosts')).match(/[^\s,]+/g) ?? [];
    void change(async () => {
      if (editing === 'new') await api.json('POST', 'credentials', { name, value, hosts });
      else {
        await api.json('POST', `credentials/${editing!.id}/rotate`, { value });
        await api.json('PUT', `credentials/${editing!.id}/hosts`, { hosts });
      }
      setEditing(undefined);
    });
  }

  const remove = (id: string) =>
    removing === id ? change(() => api.fetch(`credentials/${id}`, { method: 'DELETE' })) : setRemoving(id);
  const edited = editing === 'new' ? undefined : editing;

  return (
    <section aria-label={words.credentials}>
      <h3>{words.credentials}</h3>
      <p class="fine">{words.about}</p>
      {credentials.map((credential) => (
        <div key={credential.id} class="item">
          <p>
            <strong>
              <Literal text={credential.name} />
            </strong>
            <span class="fine">
              <Literal text={credential.hosts?.join(', ') ?? ''} />
            </span>
          </p>
          <button class="button small" onClick={() => setEditing(credential)}>
            {words.replace}
          </button>
          <button
            class={removing === credential.id ? 'button small danger' : 'button small'}
            onClick={({ detail }) => detail < 2 && remove(credential.id)}
            onBlur={() => setRemoving(undefined)}
          >
            {removing === credential.id ? words.confirmRemove : words.remove}
          </button>
        </div>
      ))}
      {editing ? (
        <form key={edited?.id} ref={focusFirstField} class="form" onSubmit={save}>
          <label>
            {words.name}
            <input name="name" defaultValue={edited?.name} disabled={!!edited} required {...literal} />
          </label>
          <label>
            {words.value}
            <input name="value" type="password" required {...literal} autocomplete="new-password" />
          </label>
          <label>
            {words.hosts}
            <input name="hosts" defaultValue={edited?.hosts?.join(' ')} required {...literal} />
          </label>
          <div class="actions">
            <button type="button" class="button" onClick={() => setEditing(undefined)}>
              {strings.cancel}
            </button>
            <button class="button primary">{words.save}</button>
          </div>
        </form>
      ) : (
        <button class="button" onClick={() => setEditing('new')}>
          <Icon name="plus" />
          {words.add}
        </button>
      )}
    </section>
  );
}

const literal = { dir: 'ltr', autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;
const focusFirstField = (form: HTMLFormElement | null) => form?.querySelector<HTMLElement>('input:enabled')?.focus();
