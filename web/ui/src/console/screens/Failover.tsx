import type { ComponentChildren } from 'preact';
import { sentence } from '../api/client';
import type { ModelProvider, VoiceOption, VoiceProvider } from '../api/schema';
import { Button, IconButton } from '../parts/Button';
import { Dropdown, Field, Input, Whole } from '../parts/fields';
import type { FormState } from '../parts/Form';
import { Section } from '../parts/Page';
import type { AssistantValues } from './AssistantEditor';

type Form = FormState<AssistantValues>;
const MOST = 8;

export function Voices({ form, providers }: { form: Form; providers: VoiceProvider[] }) {
  return (
    <Section title="Voice" lead="Tried in order: if one fails, the call goes on with the next.">
      <Failover
        form={form}
        name="voices"
        thing="voice"
        providers={providers}
        none="With no voice, it only chats in text."
      >
        {(voice, change, at, provider) => (
          <>
            <Input
              {...at('model')}
              label="Model"
              value={voice.model}
              placeholder={provider?.default_model}
              onInput={(model) => change({ model })}
            />
            <Input
              {...at('voice')}
              label="Voice"
              value={voice.voice}
              placeholder={provider?.default_voice}
              onInput={(name) => change({ voice: name })}
            />
            {provider?.options?.map((option) => (
              <Option
                key={option.name}
                {...at(`options.${option.name}`)}
                option={option}
                value={voice.options?.[option.name] ?? ''}
                onInput={(value) => {
                  const options = Object.entries({ ...voice.options, [option.name]: value }).filter(([, text]) => text);
                  change({ options: Object.fromEntries(options) });
                }}
              />
            ))}
          </>
        )}
      </Failover>
    </Section>
  );
}

function Option({
  option,
  value,
  onInput,
  ...at
}: {
  option: VoiceOption;
  value: string;
  onInput(value: string): void;
}) {
  const field = { ...at, label: option.name, hint: option.help };
  if (!option.choices?.length) return <Input {...field} value={value} placeholder={option.default} onInput={onInput} />;
  const options = ['', ...option.choices].map((choice) => [choice, choice || 'Default'] as const);
  return (
    <Field {...field}>
      {(control) => <Dropdown {...control} value={value} options={options} onChange={onInput} />}
    </Field>
  );
}

export function Models({ form, providers }: { form: Form; providers: ModelProvider[] }) {
  return (
    <Section
      title="Text model"
      lead="Answers typed messages, and thinks for the voices that have no model of their own. Tried in order."
    >
      <Failover
        form={form}
        name="models"
        thing="model"
        providers={providers}
        none="With no model, it understands only commands made from its tools’ names, such as “help”."
      >
        {(model, change, at, provider) => (
          <>
            <Input
              {...at('name')}
              label="Model"
              value={model.name}
              placeholder={provider?.default_model}
              onInput={(name) => change({ name })}
            />
            <Whole
              {...at('max_output_tokens')}
              label="Reply tokens"
              optional
              value={model.max_output_tokens}
              onInput={(n) => change({ max_output_tokens: n })}
            />
            <Whole
              {...at('context_tokens')}
              label="Context tokens"
              optional
              value={model.context_tokens}
              onInput={(n) => change({ context_tokens: n })}
            />
          </>
        )}
      </Failover>
    </Section>
  );
}

interface Props<K extends 'voices' | 'models', P> {
  form: Form;
  name: K;
  thing: string;
  none: string;
  providers: P[];
  children(
    row: AssistantValues[K][number],
    change: (patch: Partial<AssistantValues[K][number]>) => void,
    at: (field: string) => { name: string; error: string },
    provider?: P,
  ): ComponentChildren;
}

/** An ordered list of providers, each with its own settings. */
function Failover<K extends 'voices' | 'models', P extends ModelProvider>({
  form,
  name,
  thing,
  none,
  providers,
  children,
}: Props<K, P>) {
  const rows: AssistantValues[K][number][] = form.values[name];
  const set = (list: { provider: string }[]) => form.set({ [name]: list });
  const options = providers.map((one) => [one.name, one.usable ? one.label : `${one.label} (not set up)`] as const);
  const unused = providers.find((one) => one.usable && !rows.some(({ provider }) => provider === one.name));
  const next = unused ?? providers.find((one) => one.usable) ?? providers[0];

  return (
    <div class="group">
      {rows.length === 0 && <p class="fine">{none}</p>}
      {rows.map((row, i) => {
        const provider = providers.find((one) => one.name === row.provider);
        const place = `${name}[${i}]`;
        const at = (field: string) => ({ name: `${place}.${field}`, error: form.error(`${place}.${field}`) });
        const refused =
          at('provider').error || form.error(place, 'exactly') || form.error(`${place}.options`, 'exactly');
        const title = i === 0 ? `First ${thing}` : `Fallback ${thing} ${i}`;
        return (
          <fieldset key={i} class="item" aria-label={title} data-field={place}>
            <div class="item-title">
              <strong>{title}</strong>
              {i > 0 && (
                <IconButton
                  icon="up"
                  label="Try earlier"
                  onClick={() => set(rows.with(i, rows[i - 1]!).with(i - 1, row))}
                />
              )}
              <IconButton icon="close" label={`Remove this ${thing}`} onClick={() => set(rows.toSpliced(i, 1))} />
            </div>
            <div class="columns narrow">
              <Field error={refused} label="Provider" hint={!refused && provider?.reason && sentence(provider.reason)}>
                {(control) => (
                  <Dropdown
                    {...control}
                    value={row.provider}
                    options={options}
                    onChange={(to) => set(rows.with(i, { provider: to }))}
                  />
                )}
              </Field>
              {children(row, (patch) => set(rows.with(i, { ...row, ...patch })), at, provider)}
            </div>
          </fieldset>
        );
      })}
      {next && rows.length < MOST && (
        <Button look="small" icon="plus" onClick={() => set([...rows, { provider: next.name }])}>
          {rows.length > 0 ? `Add a fallback ${thing}` : `Add a ${thing}`}
        </Button>
      )}
    </div>
  );
}
