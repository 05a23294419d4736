import { api } from '../api/client';
import { useLoad } from '../api/useLoad';
import { LinkButton } from '../parts/Button';
import { Badge } from '../parts/Note';
import { Empty, Page } from '../parts/Page';
import { Named, Table } from '../parts/Table';

export function Sites() {
  const sites = useLoad(async () => (await api('GET /v1/admin/sites')).sites ?? []);
  const add = (
    <LinkButton look="primary" icon="plus" href="#/sites/new">
      New site
    </LinkButton>
  );
  return (
    <Page title="Sites" lead="Websites that show your assistants in a bubble." actions={!!sites.data?.length && add}>
      <Table
        label="sites"
        from={sites}
        columns={{
          Site: ({ id, title, origins }) => (
            <Named name={title} href={`#/sites/${id}`}>
              {origins?.join(', ')}
            </Named>
          ),
          Assistants: ({ assistants }) => assistants?.join(', '),
          Visitors: ({ anonymous }) => (anonymous?.enabled ? 'Anonymous too' : 'Signed in only'),
          Status: ({ enabled }) => <Badge tone={enabled ? 'good' : 'plain'}>{enabled ? 'On' : 'Off'}</Badge>,
        }}
        empty={
          <Empty icon="globe" title="No sites yet" actions={add}>
            Name the site’s origin, and get two lines of HTML to paste into its pages.
          </Empty>
        }
      />
    </Page>
  );
}
