import { Arguments } from '../../components/Arguments';
import { Literal } from '../../components/Literal';
import { api } from '../api/client';
import type { PythonTest } from '../api/schema';
import { Button } from '../parts/Button';
import { Text, tidy } from '../parts/fields';
import { useForm } from '../parts/Form';
import { Note } from '../parts/Note';
import { Section } from '../parts/Page';

interface Props {
  code: string;
  example: string;
  test?: PythonTest;
  onTest(test?: PythonTest): void;
}

/** Runs the code that is in the editor, saved or not. */
export function PythonTrial({ code, example, test, onTest }: Props) {
  const form = useForm({ arguments_json: example });
  const run = () =>
    form.run(async () => {
      onTest();
      const body = { code, arguments_json: tidy(form.values.arguments_json) || '{}' };
      onTest(await api('POST /v1/admin/python-tests', { body }));
    });
  return (
    <Section title="Test run" lead="It runs the code above in the sandbox, and saves nothing.">
      <Text form={form} name="arguments_json" kind="code" rows={2} label="Arguments" hint="A JSON object." />
      <div class="row">
        <Button busy={!!form.busy} onClick={run}>
          Run
        </Button>
      </div>
      {form.failure && <Note tone="bad">{form.failure}</Note>}
      <div class="stack" aria-live="polite">
        {test && <Outcome {...test} />}
      </div>
    </Section>
  );
}

function Outcome({ name, error, result, printed, schema_json, took_ms }: PythonTest) {
  return (
    <>
      {error ? (
        <Note tone="bad" title={error.line ? `Line ${error.line}` : undefined}>
          <p>
            <Literal text={error.message} />
          </p>
        </Note>
      ) : (
        <Note tone="good" title={`${name} answered in ${Math.ceil(took_ms)} ms`} />
      )}
      {result && <Output label="Returned" text={result} />}
      {printed && <Output label="Printed" text={printed} />}
      {schema_json && (
        <details>
          <summary>The schema that the model gets</summary>
          <Arguments json={schema_json} label="Input schema" />
        </details>
      )}
    </>
  );
}

const MOST_SHOWN = 32_000;

function Output({ label, text }: { label: string; text: string }) {
  return (
    <div>
      <p class="caption">{text.length > MOST_SHOWN ? `${label}, cut short` : label}</p>
      <section class="well" aria-label={label} tabIndex={0}>
        <pre>
          <Literal text={text.slice(0, MOST_SHOWN)} />
        </pre>
      </section>
    </div>
  );
}
