import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { Cap, CapsReport, CapUse, SiteCapStatus } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { compact, exact } from '../parts/Chart';
import { FormDialog } from '../parts/Dialog';
import { Group, Whole } from '../parts/fields';
import { useForm } from '../parts/Form';
import { count, When } from '../parts/format';
import { Badge } from '../parts/Note';
import { Loaded, Section } from '../parts/Page';
import { toast } from '../parts/Toast';

const fields: [name: keyof Cap, label: string][] = [
  ['calls', 'Calls at once'],
  ['daily_minutes', 'Call minutes a day'],
  ['daily_tokens', 'Tokens a day'],
  ['call_seconds', 'Seconds in one call'],
  ['idle_seconds', 'Seconds of silence'],
];
const NEAR = 0.8;

const duration = (seconds = 0) => (seconds % 60 ? count(seconds, 'second') : count(seconds / 60, 'minute'));

/** Nobody gets more than the whole workspace may have. */
const within = (cap: Cap = {}, whole: Cap = {}): Cap =>
  Object.fromEntries(fields.map(([name]) => [name, Math.min(cap[name] ?? Infinity, whole[name] ?? Infinity)]));

export function Caps() {
  const caps = useLoad(() => api('GET /v1/admin/caps'), { everyMs: 5000 });
  const [editing, edit] = useState<CapsReport | SiteCapStatus>();
  return (
    <Loaded from={caps}>
      {(report) => (
        <Section
          plain
          title="Caps"
          lead={
            <>
              Today’s counts reset on <When at={report.resets_at} />.
            </>
          }
          actions={
            <Button icon="settings" onClick={() => edit(report)}>
              Change caps
            </Button>
          }
        >
          <Standing title="Whole workspace" used={report.used} cap={report.effective.workspace} />
          <Standing
            title="Busiest learner"
            used={report.busiest_learner}
            cap={within(report.effective.learner, report.effective.workspace)}
          />
          {report.sites.map((site) => (
            <Standing
              key={site.id}
              title={site.title}
              used={site.used}
              cap={within(site.effective.site, report.effective.workspace)}
              change={() => edit(site)}
            />
          ))}
          {editing && <Editor status={editing} onSaved={caps.reload} onClose={() => edit(undefined)} />}
        </Section>
      )}
    </Loaded>
  );
}

function Standing({ title, used, cap = {}, change }: { title: string; used: CapUse; cap?: Cap; change?(): void }) {
  return (
    <section class="panel standing" aria-label={title}>
      <div class="heading">
        <div>
          <h3>
            <bdi>{title}</bdi> {change && <Badge>Site</Badge>}
          </h3>
          <p class="fine">
            A call ends after {duration(cap.call_seconds)}, or {duration(cap.idle_seconds)} of silence.
          </p>
        </div>
        {change && (
          <Button look="small" about={`the caps of ${title}`} onClick={change}>
            Change
          </Button>
        )}
      </div>
      <div class="gauges">
        <Gauge label="Calls now" used={used.calls} cap={cap.calls} />
        <Gauge label="Call minutes today" used={used.minutes} cap={cap.daily_minutes} />
        <Gauge label="Tokens today" used={used.tokens} cap={cap.daily_tokens} />
      </div>
    </section>
  );
}

function Gauge({ label, used, cap = Infinity }: { label: string; used: number; cap?: number }) {
  const share = Math.min(used / cap, 1);
  const tone = share === 1 ? 'bad' : share >= NEAR ? 'ask' : 'good';
  return (
    <div class="gauge" data-tone={tone}>
      <span class="fine">
        {label} {tone !== 'good' && <Badge tone={tone}>{tone === 'bad' ? 'Reached' : 'Near'}</Badge>}
      </span>
      <span>
        <strong>{compact(used)}</strong> of {compact(cap)}
      </span>
      <div class="gauge-track">{used > 0 && <div style={{ width: `${100 * share}%` }} />}</div>
    </div>
  );
}

interface EditorProps {
  status: CapsReport | SiteCapStatus;
  onSaved(): Promise<void>;
  onClose(): void;
}

function Editor({ status, onSaved, onClose }: EditorProps) {
  const form = useForm(status.chosen);
  const site = 'id' in status ? status : undefined;
  const scopes: [scope: keyof typeof form.values, label: string][] = site
    ? [
        ['site', 'The whole site'],
        ['learner', 'Each of its learners'],
      ]
    : [
        ['workspace', 'The whole workspace'],
        ['site', 'Each site'],
        ['learner', 'Each learner'],
      ];
  async function save(body: typeof form.values) {
    await (site
      ? api('PUT /v1/admin/caps/sites/{id}', {
          path: { id: site.id },
          body: { site: body.site, learner: body.learner },
        })
      : api('PUT /v1/admin/caps', { body }));
    await onSaved();
    onClose();
    toast('Caps saved');
  }
  return (
    <FormDialog
      wide
      title={`Caps of ${site?.title ?? 'this workspace'}`}
      form={form}
      action="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <p class="fine">
        An empty field keeps the {site ? 'workspace’s' : 'server’s'} cap. Only the server’s operator can raise the
        maximums. Changes reach live calls within seconds.
      </p>
      <div class="cap-groups">
        {scopes.map(([scope, group]) => (
          <Group key={scope} label={group}>
            <div class="columns narrow">
              {fields.map(([name, label]) => (
                <Whole
                  key={name}
                  name={`${scope}.${name}`}
                  label={label}
                  hint={`At most ${exact(status.allowed[scope]?.[name] ?? 0)}`}
                  error={form.error(`${scope}.${name}`)}
                  value={form.values[scope]?.[name]}
                  onInput={(n) => form.set({ [scope]: { ...form.values[scope], [name]: n } })}
                />
              ))}
            </div>
          </Group>
        ))}
      </div>
    </FormDialog>
  );
}
