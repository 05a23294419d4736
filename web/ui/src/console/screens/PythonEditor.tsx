import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { AssistantView, PythonTest, PythonTool } from '../api/schema';
import { CodeEditor } from '../parts/CodeEditor';
import { EditorForm, EditorPage, type Kind, Opening, type Removal } from '../parts/Editor';
import { Check, Field, Group, Switch, Tick, toggled } from '../parts/fields';
import { type FormState, useForm } from '../parts/Form';
import { Section } from '../parts/Page';
import { toast } from '../parts/Toast';
import { go } from '../router';
import { loadAssistants } from './Assistants';
import { roleOptions } from './Attachments';
import { SandboxNote } from './PythonTools';
import { PythonTrial } from './PythonTrial';
import { PythonVersions } from './PythonVersions';

const example = `def final_grade(scores: list[float], drop_lowest: bool = False) -> float:
    """Works out a final grade from a learner's scores.

    Args:
        scores: Each from 0 to 100.
        drop_lowest: Whether to leave the worst one out.
    """
    kept = sorted(scores)[1:] if drop_lowest else scores
    return round(sum(kept) / len(kept), 1)
`;

const toValues = (saved?: PythonTool) => ({
  code: saved?.code ?? example,
  require_approval: saved?.require_approval ?? true,
  attachments: (saved?.attachments ?? []).map(({ assistant_id, roles }) => ({ assistant_id, roles: roles ?? [] })),
});
type Values = ReturnType<typeof toValues>;

const kind: Kind = { noun: 'tool', list: ['/python', 'Python tools'] };

export function PythonEditor({ id }: { id: string }) {
  const load = () =>
    Promise.all([
      id === 'new' ? undefined : api('GET /v1/admin/python-tools/{id}', { path: { id } }),
      loadAssistants(),
    ]);
  return (
    <Opening kind={kind} load={load}>
      {([initial, assistants]) => <Editor initial={initial} assistants={assistants} />}
    </Opening>
  );
}

function Editor({ initial, assistants }: { initial?: PythonTool; assistants: AssistantView[] }) {
  const [saved, setSaved] = useState(initial);
  const [tried, setTried] = useState<{ code: string; test: PythonTest }>();
  const form = useForm(toValues(initial));
  const { code } = form.values;
  const refusedLine = Number(/^Line (\d+):/.exec(form.error('code'))?.[1]);

  function show(tool: PythonTool) {
    setSaved(tool);
    form.reset(toValues(tool));
    toast(`${tool.name} is saved, at version ${tool.version}`);
  }

  async function save(body: Values) {
    if (saved) {
      const { id, version } = saved;
      show(await api('PUT /v1/admin/python-tools/{id}', { path: { id }, body: { ...body, version } }));
    } else {
      go(`/python/${(await api('POST /v1/admin/python-tools', { body })).id}`);
      toast('Tool saved');
    }
  }

  return (
    <EditorPage
      kind={kind}
      saved={saved}
      removal={removal}
      title={saved?.name ?? 'New Python tool'}
      lead={saved && `Version ${saved.version}${saved.enabled ? '' : ', switched off'}`}
    >
      <SandboxNote />
      <EditorForm kind={kind} form={form} onSubmit={save}>
        <Section
          title="Function"
          lead="Its name, docstring and types are what the model sees. It can use the standard library."
        >
          <Field
            label="Code"
            name="code"
            error={form.error('code')}
            hint="Tab indents. To move on, press Esc, then Tab."
          >
            {(control) => (
              <CodeEditor
                {...control}
                value={code}
                marked={refusedLine || (tried?.code === code ? tried.test.error?.line : undefined)}
                onInput={(typed) => form.set({ code: typed })}
              />
            )}
          </Field>
        </Section>
        <PythonTrial
          code={code}
          example={saved ? '{}' : '{"scores": [72, 88.5, 95], "drop_lowest": true}'}
          test={tried?.test}
          onTest={(test) => setTried(test && { code, test })}
        />
        <Section title="Who gets it">
          <Check
            form={form}
            name="require_approval"
            label="Ask for approval before each run"
            hint="A new version ends the approvals given for a whole conversation."
          />
          {assistants.map((assistant) => (
            <Attachment key={assistant.id} form={form} assistant={assistant} />
          ))}
          {assistants.length === 0 && (
            <p class="fine">
              This workspace has no assistants yet. <a href="#/assistants/new">Add one</a>, then attach the tool.
            </p>
          )}
        </Section>
        {saved && <PythonVersions key={saved.version} tool={saved} unsaved={form.changed} onRestored={show} />}
      </EditorForm>
    </EditorPage>
  );
}

function Attachment({ form, assistant }: { form: FormState<Values>; assistant: AssistantView }) {
  const rows = form.values.attachments;
  const i = rows.findIndex(({ assistant_id }) => assistant_id === assistant.id);
  const row = rows[i];
  const title = assistant.title || assistant.name;
  const fresh = { assistant_id: assistant.id, roles: ['owner', 'admin', 'learner'] };
  return (
    <fieldset class="item" aria-label={title}>
      <div class="item-title">
        <strong>
          <bdi>{title}</bdi>
        </strong>
        <Switch
          label={`Attach to ${title}`}
          on={!!row}
          onChange={(on) => form.set({ attachments: on ? [...rows, fresh] : rows.toSpliced(i, 1) })}
        />
      </div>
      {row && (
        <Group label="For" name={`attachments[${i}]`} error={form.error(`attachments[${i}]`)}>
          <div class="row">
            {roleOptions.map(([role, label]) => (
              <Tick
                key={role}
                label={label}
                checked={row.roles.includes(role)}
                onChange={(on) =>
                  form.set({ attachments: rows.with(i, { ...row, roles: toggled(row.roles, role, on) }) })
                }
              />
            ))}
          </div>
        </Group>
      )}
    </fieldset>
  );
}

const removal = ({ id, name }: PythonTool): Removal => ({
  title: `Remove ${name}?`,
  name,
  text: 'Its code and all its versions will be gone. Its past runs stay in the audit log.',
  run: () => api('DELETE /v1/admin/python-tools/{id}', { path: { id }, query: { confirm: name } }),
});
