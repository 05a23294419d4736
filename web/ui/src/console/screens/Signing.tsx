import { useState } from 'preact/hooks';
import { api } from '../api/client';
import type { SigningSecret } from '../api/schema';
import { useLoad } from '../api/useLoad';
import { Button } from '../parts/Button';
import { Copy } from '../parts/Copy';
import { FormDialog } from '../parts/Dialog';
import { Select } from '../parts/fields';
import { useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Note } from '../parts/Note';
import { Facts, Loaded, Page, Section } from '../parts/Page';
import { attempt, toast } from '../parts/Toast';

const overlaps = [
  ['3600', 'Keeps signing for an hour'],
  ['86400', 'Keeps signing for a day'],
  ['604800', 'Keeps signing for a week'],
  ['2592000', 'Keeps signing for 30 days'],
  ['0', 'Stops at once'],
] as const;

export function Signing() {
  const described = useLoad(() => api('GET /v1/admin/signing-secret'));
  const [revealed, reveal] = useState<SigningSecret>();
  const [regenerating, setRegenerating] = useState(false);
  const form = useForm({ overlap: '86400' });

  async function regenerate({ overlap }: typeof form.values) {
    reveal(await api('POST /v1/admin/signing-secret/regenerate', { body: { overlap_seconds: Number(overlap) } }));
    await described.reload();
    setRegenerating(false);
    toast('Signing secret regenerated');
  }
  const toggle = () =>
    revealed ? reveal(undefined) : attempt(() => api('POST /v1/admin/signing-secret/reveal').then(reveal));

  return (
    <Page
      title="Signing secret"
      lead="Every request to a connector says who the learner is, signed with this secret. Give it to your MCP servers so that they can check."
    >
      <Loaded from={described}>
        {(loaded) => {
          const { key_id, created_at, secret, previous_key_id, previous_until } = revealed ?? loaded;
          return (
            <Section title="Current secret" lead="Each time it is revealed, the audit log says by whom.">
              <Facts of={{ 'Key id': <code>{key_id}</code>, Made: <When at={created_at} /> }} />
              {secret && <Copy label="Secret" text={secret} />}
              {previous_key_id && previous_until && (
                <Note tone="ask" title="Two secrets sign for now">
                  <p>
                    The old one, <code>{previous_key_id}</code>, stops on <When at={previous_until} />. Update your
                    servers before then.
                  </p>
                </Note>
              )}
              <div class="row">
                <Button look="tinted" onClick={toggle}>
                  {secret ? 'Hide' : 'Reveal to copy'}
                </Button>
                <Button look="wary" onClick={() => setRegenerating(true)}>
                  Regenerate
                </Button>
              </div>
            </Section>
          );
        }}
      </Loaded>
      <p class="fine">
        The headers, the rule, and verifiers in Go, Node and Python are in <code>docs/identity.md</code>.
      </p>
      {regenerating && (
        <FormDialog
          title="Regenerate the signing secret?"
          form={form}
          action="Regenerate secret"
          danger
          onSubmit={regenerate}
          onClose={() => setRegenerating(false)}
        >
          <Select
            form={form}
            name="overlap"
            label="The old secret"
            options={overlaps}
            hint={
              form.values.overlap === '0'
                ? 'For a leak. Servers that check will refuse every call until they have the new secret.'
                : 'Meanwhile requests carry both signatures, so you can update each server in turn.'
            }
          />
        </FormDialog>
      )}
    </Page>
  );
}
