import { useState } from 'preact/hooks';
import { Literal } from '../../components/Literal';
import { administers } from '../../protocol/roles';
import { api, capital, download } from '../api/client';
import type { Holding } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { Text, tidy } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Empty, Facts, Loaded, Page, Section } from '../parts/Page';
import { attempt, toast } from '../parts/Toast';
import { type Role, useSession } from '../session';

export function LearnerData() {
  const form = useForm({ find: '' });
  const [find, setFind] = useState('');
  const found = useLoad(
    async () => (find ? ((await api('GET /v1/admin/learners', { query: { find } })).learners ?? []) : null),
    { key: find },
  );

  function search(event: Event) {
    event.preventDefault();
    const wanted = tidy(form.values.find);
    if (wanted === find) void found.reload();
    else setFind(wanted);
  }
  function erased() {
    form.reset({ find: '' });
    setFind('');
    toast('Data erased');
  }

  return (
    <Page title="Learner data" lead="Export or erase all that this workspace stores about one person.">
      <search>
        <form class="filters" onSubmit={search}>
          <Text form={form} name="find" kind="email" label="Person" placeholder="Email or id" />
          <div class="row">
            <button class="button tinted">Find</button>
          </div>
        </form>
      </search>
      <div class="stack" aria-live="polite">
        <Loaded from={found}>
          {(people) =>
            people?.length === 0 ? (
              <Empty icon="people" title="Nothing is stored under that name">
                Give a whole email address or user id. The audit log shows each person’s id.
              </Empty>
            ) : (
              people?.map((person) => <Person key={person.user} person={person} onErased={erased} />)
            )
          }
        </Loaded>
      </div>
      <Retention />
    </Page>
  );
}

function Person({ person, onErased }: { person: Holding; onErased(): void }) {
  const session = useSession();
  const [exporting, setExporting] = useState(false);
  const path = { id: person.user };
  const label = person.email || person.user;
  const { threads = 0, messages = 0, tool_calls = 0, ...rest } = person.records;
  const others = Object.values(rest).reduce((sum, count) => sum + count, 0);
  const isProtected = person.user === session.user || administers(person.role as Role);

  async function save() {
    setExporting(true);
    await attempt(() => download('GET /v1/admin/learners/{id}/export', {}, 'learner-data.json', path));
    setExporting(false);
  }
  const erase = () =>
    confirm({
      title: 'Erase this person’s data?',
      text: (
        <>
          <p>
            The conversations of <Literal text={label} /> end now. Their threads, tool calls, usage, credentials and
            membership are deleted for good.
          </p>
          <p>The audit log keeps only their id and who erased them. Backups made before now still hold the data.</p>
        </>
      ),
      name: 'erase',
      action: 'Erase data',
      run: () => api('DELETE /v1/admin/learners/{id}', { path }).then(onErased),
    });

  return (
    <Section
      title={person.name || person.email || 'Learner'}
      lead={isProtected && 'An admin or owner can be erased once they are removed or made a learner.'}
      actions={
        <>
          <Button icon="save" about={`the data of ${label}`} busy={exporting} onClick={save}>
            Export
          </Button>
          {!isProtected && (
            <Button look="wary" about={`the data of ${label}`} onClick={erase}>
              Erase
            </Button>
          )}
        </>
      }
    >
      <Facts
        of={{
          'User id': <Literal text={person.user} />,
          Email: person.name && person.email,
          Role: person.role ? capital(person.role) : 'Not a member',
          Threads: threads.toLocaleString(),
          Messages: messages.toLocaleString(),
          'Tool calls': tool_calls.toLocaleString(),
          'Other records': others.toLocaleString(),
        }}
      />
    </Section>
  );
}

const period = (days: number, from = '') =>
  days ? `${days.toLocaleString()} ${days === 1 ? 'day' : 'days'}${from}` : 'Until erased';

function Retention() {
  const retention = useLoad(() => api('GET /v1/admin/retention'));
  return (
    <Section title="How long records are kept" lead="The server’s operator sets these periods in its configuration.">
      <Loaded from={retention}>
        {({ threads, audit, usage, timelines }) => (
          <Facts
            of={{
              Threads: period(threads, ' after the last message'),
              'Audit log': period(audit),
              Usage: period(usage),
              'Call timelines': period(timelines),
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
