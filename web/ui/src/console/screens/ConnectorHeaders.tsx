import { useState } from 'preact/hooks';
import type { ConnectorHeader, Credential } from '../api/schema';
import type { Loading } from '../api/useLoad';
import { Button, IconButton } from '../parts/Button';
import { Dropdown, Field, Group, Input, tidy } from '../parts/fields';
import type { FormState } from '../parts/Form';
import { hostOf } from './Connectors';
import type { ConnectorValues } from './connectorValues';
import { NewCredential } from './Credentials';

const REFERENCE = /\$\{credential:([\w.-]+)\}/;

export const credentialsIn = (headers: ConnectorHeader[]) =>
  headers.flatMap(({ value = '' }) => [...value.matchAll(new RegExp(REFERENCE, 'g'))].map((match) => match[1]!));

/** Points a header at a credential, keeping a scheme that is already typed. */
function withCredential({ name, value = '' }: ConnectorHeader, credential: string): ConnectorHeader {
  if (!credential) return { name, value: '' };
  const reference = `\${credential:${credential}}`;
  if (REFERENCE.test(value)) return { name, value: value.replace(REFERENCE, () => reference) };
  const scheme =
    /^(Bearer|Basic|Token)\b/i.exec(tidy(value))?.[0] ?? (/^authorization$/i.test(tidy(name)) ? 'Bearer' : '');
  return { name, value: `${scheme} ${reference}`.trim() };
}

interface Props {
  form: FormState<ConnectorValues>;
  credentials: Loading<Credential[]>;
  disabled?: boolean;
}

export function ConnectorHeaders({ form, credentials, disabled }: Props) {
  const [storing, setStoring] = useState(false);
  const rows = form.values.headers;
  const set = (headers: ConnectorHeader[]) => form.set({ headers });
  const names = [...new Set(credentials.data?.map(({ name }) => name))];
  const options = [['', 'None'] as const, ...names.map((name) => [name, name] as const)];
  const authorized = form.values['oauth.mode'] || rows.some(({ name }) => /^authorization$/i.test(name));
  const fresh = { name: authorized ? '' : 'Authorization', value: '' };

  async function stored({ name }: Credential) {
    const empty = rows.findIndex(({ value, keep }) => !value && !keep);
    set(empty < 0 ? [...rows, withCredential(fresh, name)] : rows.with(empty, withCredential(rows[empty]!, name)));
    await credentials.reload();
  }

  return (
    <>
      <fieldset class="form" disabled={disabled}>
        <Group
          label="Headers"
          hint="Sent with every request. Put a key in a credential, where it can be rotated and is held to its hosts."
          name="headers"
          error={form.error('headers', 'exactly')}
        >
          {rows.map((row, i) => {
            const change = (to: ConnectorHeader) => set(rows.with(i, to));
            const at = `headers[${i}]`;
            return (
              <fieldset key={i} class="item header-row" aria-label={`Header ${i + 1}`}>
                <Input
                  label="Header"
                  error={form.error(`${at}.name`)}
                  value={row.name}
                  onInput={(name) => change({ ...row, name })}
                />
                <Field label="Credential">
                  {(control) => (
                    <Dropdown
                      {...control}
                      options={options}
                      value={credentialsIn([row])[0] ?? ''}
                      onChange={(name) => change(withCredential(row, name))}
                    />
                  )}
                </Field>
                <Input
                  label="Value"
                  error={form.error(at, 'exactly') || form.error(`${at}.value`) || form.error(`${at}.keep`)}
                  value={row.value}
                  placeholder={row.keep ? 'Stored, and never shown' : undefined}
                  onInput={(value) => change({ ...row, value })}
                />
                <IconButton icon="close" label="Remove this header" onClick={() => set(rows.toSpliced(i, 1))} />
              </fieldset>
            );
          })}
          <div class="row">
            <Button look="small" icon="plus" onClick={() => set([...rows, fresh])}>
              Add a header
            </Button>
            <Button look="small quiet" icon="key" onClick={() => setStoring(true)}>
              Store a new credential
            </Button>
          </div>
        </Group>
      </fieldset>
      {storing && (
        <NewCredential host={hostOf(tidy(form.values.url))} onSaved={stored} onClose={() => setStoring(false)} />
      )}
    </>
  );
}
