import { useState } from 'preact/hooks';
import { Arguments } from '../../components/Arguments';
import { Literal } from '../../components/Literal';
import { api } from '../api/client';
import type { ConnectorTool, ToolText } from '../api/schema';
import { Button } from '../parts/Button';
import { FormDialog } from '../parts/Dialog';
import { useForm } from '../parts/Form';
import { count } from '../parts/format';
import { Badge, Note } from '../parts/Note';
import { toast } from '../parts/Toast';

/** What a server says of a tool, beside what it said when last reviewed. */
export function ToolDefinition({ tool }: { tool: ConnectorTool }) {
  const { previous } = tool;
  const versions: [string, ToolText][] = previous
    ? [
        [' before', previous],
        [' now', tool],
      ]
    : [['', tool]];
  const of = (part: keyof ToolText) =>
    previous?.[part] === tool[part] ? ([[' (unchanged)', tool]] as const) : versions;
  return (
    <div class="stack">
      <p class="tool-name">
        <code>
          <Literal text={tool.name} />
        </code>{' '}
        {previous && <Badge tone="ask">Changed</Badge>}
      </p>
      <div class="columns">
        {of('description').map(([when, { description }]) => (
          <div key={when}>
            <p class="caption">Description{when}</p>
            <section class="well" aria-label={`Description${when}`} tabIndex={0}>
              {description ? <Literal text={description} /> : <span class="fine">None</span>}
            </section>
          </div>
        ))}
      </div>
      <div class="columns">
        {of('schema_json').map(([when, { schema_json }]) => (
          <Arguments key={when} json={schema_json} label={`Input schema${when}`} />
        ))}
      </div>
    </div>
  );
}

interface Props {
  connector: string;
  tools: ConnectorTool[];
  onReviewed(): Promise<void>;
}

/** Flags the tools that are new or changed, and takes the admin through them. */
export function ToolReview({ connector, tools, onReviewed }: Props) {
  const [position, setPosition] = useState<number>();
  const form = useForm({});
  const waiting = tools.filter(({ review }) => review !== 'reviewed');
  if (waiting.length === 0) return null;
  const changed = waiting.filter(({ review }) => review === 'changed').length;
  const added = waiting.length - changed;
  const index = (position ?? 0) % waiting.length;
  const tool = waiting[index]!;

  async function accept(accepted: ConnectorTool[]) {
    const body = { tools: accepted.map(({ name, digest }) => ({ name, digest })) };
    // If it has changed again, the refusal comes with the newest definition in view.
    await api('POST /v1/admin/connectors/{id}/review', { path: { id: connector }, body }).finally(onReviewed);
    if (accepted.length < waiting.length) return;
    setPosition(undefined);
    toast('Every tool is reviewed');
  }

  return (
    <>
      <Note
        tone="ask"
        title={`To review: ${[changed && count(changed, 'changed tool'), added && count(added, 'new tool')].filter(Boolean).join(' and ')}`}
      >
        <p>Until you have reviewed it, such a tool asks for approval on every call.</p>
        <Button look="small" onClick={() => setPosition(0)}>
          Review
        </Button>
      </Note>
      {position !== undefined && (
        <FormDialog
          title={`Review tool ${index + 1} of ${waiting.length}`}
          wide
          form={form}
          action="Accept this definition"
          onSubmit={() => accept([tool])}
          onClose={() => setPosition(undefined)}
        >
          <ToolDefinition key={tool.name} tool={tool} />
          {waiting.length > 1 && (
            <div class="row">
              <Button look="small" onClick={() => setPosition(index + 1)}>
                Skip
              </Button>
              <Button look="small" busy={form.busy === 'all'} onClick={() => form.run(() => accept(waiting), 'all')}>
                Accept all {waiting.length}
              </Button>
            </div>
          )}
        </FormDialog>
      )}
    </>
  );
}
