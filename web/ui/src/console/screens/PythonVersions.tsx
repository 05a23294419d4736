import { useState } from 'preact/hooks';
import { Literal } from '../../components/Literal';
import { api } from '../api/client';
import type { PythonTool, PythonVersion } from '../api/schema';
import { useLoad, usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { Dialog } from '../parts/Dialog';
import { useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Badge, Note } from '../parts/Note';
import { Loaded, Section } from '../parts/Page';
import { Table } from '../parts/Table';

interface Props {
  tool: PythonTool;
  unsaved: boolean;
  onRestored(tool: PythonTool): void;
}

export function PythonVersions(props: Props) {
  const { id, version: latest } = props.tool;
  const [open, setOpen] = useState<PythonVersion>();
  const versions = usePages(async (before) => {
    const page = await api('GET /v1/admin/python-tools/{id}/versions', { path: { id }, query: { before, limit: 10 } });
    return { rows: (page.versions ?? []).map((row) => Object.assign(row, { id: `${row.version}` })), next: page.next };
  });
  return (
    <Section title="Versions" plain>
      <Table
        label="versions"
        from={versions}
        columns={{
          Version: ({ version }) => (
            <>
              {version} {version === latest && <Badge tone="good">In use</Badge>}
            </>
          ),
          Saved: ({ created_at }) => <When at={created_at} />,
          By: ({ created_by }) => created_by,
          Actions: (row) =>
            row.version !== latest && (
              <Button look="small" about={`version ${row.version}`} onClick={() => setOpen(row)}>
                View
              </Button>
            ),
        }}
        empty={null}
      />
      {open && <Earlier {...props} of={open} onClose={() => setOpen(undefined)} />}
    </Section>
  );
}

function Earlier({ tool, unsaved, onRestored, of, onClose }: Props & { of: PythonVersion; onClose(): void }) {
  const form = useForm({});
  const path = { id: tool.id };
  const changes = useLoad(() =>
    api('GET /v1/admin/python-tools/{id}/diff', { path, query: { from: of.version, to: tool.version } }),
  );
  const restore = () =>
    form.run(async () => {
      onRestored(await api('POST /v1/admin/python-tools/{id}/restore', { path, body: { version: of.version } }));
      onClose();
    });
  return (
    <Dialog title={`Version ${of.version} of ${tool.name}`} wide onClose={onClose}>
      <div class="stack">
        <Listing label="Its code" text={of.code ?? ''} />
        <Loaded from={changes}>
          {({ diff }) =>
            diff ? (
              <Listing label={`What changed up to version ${tool.version}`} text={diff.replace(/^.*\n.*\n/, '')} diff />
            ) : (
              <p class="fine">Version {tool.version} has the same code.</p>
            )
          }
        </Loaded>
        {unsaved && <Note tone="ask">Restoring discards your unsaved changes.</Note>}
        {form.failure && <Note tone="bad">{form.failure}</Note>}
        <div class="form-actions">
          <Button look="primary" busy={!!form.busy} disabled={!changes.data?.diff} onClick={restore}>
            Restore as version {tool.version + 1}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

function Listing({ label, text, diff }: { label: string; text: string; diff?: boolean }) {
  const lines = text.trimEnd().replaceAll('\t', '    ').split('\n');
  return (
    <div>
      <p class="caption">{label}</p>
      <section class="well listing" aria-label={label} tabIndex={0}>
        {lines.map((line, i) => (
          <pre key={i} data-change={diff ? line[0] : undefined}>
            <Literal text={line || ' '} />
          </pre>
        ))}
      </section>
    </div>
  );
}
