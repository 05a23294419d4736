import { useState } from 'preact/hooks';
import { queryString } from '../api/client';
import type { Routes } from '../api/schema';
import { Button, LinkButton } from '../parts/Button';
import { Field, Select, Text, tidy } from '../parts/fields';
import { useForm } from '../parts/Form';
import { go } from '../router';

export const decisions: Record<string, string> = {
  approve: 'Approved',
  approve_for_conversation: 'Approved for the conversation',
  grant: 'Approved earlier',
  free: 'Needed no approval',
  deny: 'Denied',
  expired: 'Not answered in time',
  cancelled: 'Cancelled',
  refused: 'Refused by the server',
} satisfies Record<NonNullable<Query['decision']>, string>;

export const outcomes: Record<string, string> = {
  succeeded: 'Succeeded',
  failed: 'Failed',
  not_run: 'Not run',
  waiting: 'Waiting',
  running: 'Running',
  unknown: 'Unknown',
} satisfies Record<NonNullable<Query['outcome']>, string>;

const usual = ['kind', 'user', 'tool'] as const;
const further = ['connector', 'action', 'decision', 'outcome', 'from', 'to'] as const;
type Filters = Record<(typeof usual | typeof further)[number], string>;
type Query = NonNullable<Routes['GET /v1/admin/audit']['input']['query']>;

const read = (query: URLSearchParams) =>
  Object.fromEntries([...usual, ...further].map((name) => [name, query.get(name) ?? ''])) as Filters;

/** The start of a day in the admin's time zone. */
function midnight(day: string, daysLater: number) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toJSON() ?? undefined;
}

/** The filters in the page's address, as the API takes them. */
export function toQuery(query: URLSearchParams) {
  const { from, to, ...rest } = read(query);
  return { ...rest, since: from && midnight(from, 0), until: to && midnight(to, 1) } as Query;
}

const any = (labels: Record<string, string>) => Object.entries({ '': 'Any', ...labels });

export function AuditFilters({ query, onSame }: { query: URLSearchParams; onSame(): void }) {
  const form = useForm(read(query));
  const applied = queryString(read(query));
  const [more, setMore] = useState(further.some((name) => query.has(name)));
  const [shown, setShown] = useState(applied);
  if (shown !== applied) {
    // The address has changed, perhaps by the Back button.
    setShown(applied);
    form.reset(read(query));
  }

  function search(event: Event) {
    event.preventDefault();
    const wanted = queryString(
      Object.fromEntries(Object.entries(form.values).map(([name, text]) => [name, tidy(text)])),
    );
    if (wanted === applied) onSame();
    else go(`/audit?${wanted}`);
  }
  const day = (name: 'from' | 'to', label: string) => (
    <Field label={label}>
      {(control) => (
        <input
          {...control}
          class="input"
          type="date"
          value={form.values[name]}
          onChange={(event) => form.set({ [name]: event.currentTarget.value })}
        />
      )}
    </Field>
  );

  return (
    <search>
      <form class="filters" onSubmit={search}>
        <Select form={form} name="kind" label="Kind" options={any({ tool: 'Tool calls', change: 'Admin changes' })} />
        <Text form={form} name="user" kind="email" label="Person" placeholder="Email or id" />
        <Text form={form} name="tool" kind="code" label="Tool" />
        {more && (
          <>
            <Text form={form} name="connector" kind="code" label="Connector" />
            <Select form={form} name="decision" label="Decision" options={any(decisions)} />
            <Select form={form} name="outcome" label="Outcome" options={any(outcomes)} />
            <Text form={form} name="action" kind="code" label="Admin action" placeholder="connector.create" />
            {day('from', 'From')}
            {day('to', 'To')}
          </>
        )}
        <div class="row">
          <button class="button tinted">Search</button>
          <Button
            look="quiet"
            onClick={() => setMore(!more)}
            disabled={more && further.some((name) => form.values[name])}
          >
            {more ? 'Fewer filters' : 'More filters'}
          </Button>
          {applied && (
            <LinkButton look="quiet" href="#/audit">
              Clear
            </LinkButton>
          )}
        </div>
      </form>
    </search>
  );
}
