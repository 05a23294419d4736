import { Literal } from '../../components/Literal';
import type { ConnectorTool } from '../api/schema';
import { Button } from '../parts/Button';
import { Check, FieldError, Tick } from '../parts/fields';
import type { FormState } from '../parts/Form';
import { Note } from '../parts/Note';
import { Empty } from '../parts/Page';
import type { ConnectorValues } from './connectorValues';
import { ToolChecklist } from './ToolChecklist';

interface Props {
  form: FormState<ConnectorValues>;
  tools: ConnectorTool[];
  flags: boolean;
  disabled?: boolean;
}

/** A connector's filter and skip list, as ticks. */
export function ConnectorTools({ form, tools, flags, disabled }: Props) {
  const { allTools, require_approval: asks, skip_approval: skipped } = form.values;
  const names = tools.map(({ name }) => name);
  const allowed = allTools ? names : form.values.tools;
  const [isListed, isAllowed] = [new Set(names), new Set(allowed)];
  const listed = (name: string) => isListed.has(name);
  const missing = [...new Set([...allowed, ...skipped])].filter((name) => !listed(name));
  const error = [form.error('tools'), form.error('skip_approval')].join(' ').trim();

  function allow(ticked: string[]) {
    // A tool that is allowed again later must ask, until someone says otherwise.
    const kept = new Set(ticked);
    form.set({ allTools: false, tools: ticked, skip_approval: skipped.filter((name) => kept.has(name)) });
  }

  return (
    <>
      <div class="columns">
        <Check
          form={form}
          name="require_approval"
          label="Require approval"
          disabled={disabled}
          hint={
            asks
              ? 'Untick to let every tool run without a card.'
              : 'Every allowed tool runs without asking the learner.'
          }
        />
        <Tick
          label="Allow every tool"
          hint="Also those that the server adds later, which ask until reviewed."
          disabled={disabled}
          checked={allTools}
          onChange={(on) => form.set({ allTools: on, tools: allowed })}
        />
      </div>
      <div data-field="tools" hidden={!error}>
        <div data-field="skip_approval" class={error ? 'failure' : undefined} tabIndex={-1}>
          <FieldError text={error} />
        </div>
      </div>
      {tools.length === 0 ? (
        <Empty icon="plug" title="No tools to show yet">
          Test the connection, and the server’s tools appear here.
        </Empty>
      ) : (
        <ToolChecklist
          tools={tools}
          flags={flags}
          disabled={disabled}
          columns={[
            { label: 'Allow', ticked: allowed, onChange: allow },
            {
              label: 'Run without approval',
              ticked: asks ? skipped : allowed,
              applies: (name) => isAllowed.has(name),
              locked: !asks,
              onChange: (skip_approval) => form.set({ skip_approval }),
            },
          ]}
        />
      )}
      {tools.length > 0 && missing.length > 0 && (
        <Note tone="ask" title="Ticked, but not on the server">
          <p>
            <Literal text={missing.join(', ')} />
          </p>
          {!disabled && (
            <Button
              look="small"
              onClick={() => form.set({ tools: allowed.filter(listed), skip_approval: skipped.filter(listed) })}
            >
              Forget them
            </Button>
          )}
        </Note>
      )}
    </>
  );
}
