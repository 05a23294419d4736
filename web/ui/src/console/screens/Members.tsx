import { useState } from 'preact/hooks';
import { api, capital } from '../api/client';
import type { CreatedInvitation, Invitation, Member } from '../api/schema';
import { usePages } from '../api/useLoad';
import { Button } from '../parts/Button';
import { confirm } from '../parts/Confirm';
import { ShownOnce } from '../parts/Copy';
import { FormDialog } from '../parts/Dialog';
import { Select, Text, tidy } from '../parts/fields';
import { useForm } from '../parts/Form';
import { When } from '../parts/format';
import { Empty, Page, Section } from '../parts/Page';
import { Named, Table } from '../parts/Table';
import { toast } from '../parts/Toast';
import { type Role, rolesUpTo, useSession } from '../session';

const ROLES = 'Learners talk to assistants. Admins also run this console. Owners also manage other owners.';

export function Members() {
  const session = useSession();
  const [inviting, setInviting] = useState(false);
  const [editing, edit] = useState<Member>();
  const [email, setEmail] = useState('');
  const members = usePages(
    async (before) => {
      const page = await api('GET /v1/admin/members', { query: { before, email } });
      return { rows: page.members ?? [], next: page.next };
    },
    { key: email },
  );
  const invitations = usePages(async (before) => {
    const page = await api('GET /v1/admin/invitations', { query: { before } });
    return { rows: page.invitations ?? [], next: page.next };
  });

  const remove = (member: Member) =>
    confirm({
      title: `Remove ${member.email}?`,
      text: 'They lose access to this workspace at once, and their calls end.',
      action: 'Remove member',
      async run() {
        await api('DELETE /v1/admin/members/{id}', { path: { id: member.id } });
        await members.reload();
        toast('Member removed');
      },
    });
  const revoke = (invitation: Invitation) =>
    confirm({
      title: 'Revoke this invitation?',
      text: `The link made for ${invitation.email} stops working.`,
      action: 'Revoke invitation',
      run: () => api('DELETE /v1/admin/invitations/{id}', { path: { id: invitation.id } }).then(invitations.reload),
    });

  return (
    <Page
      title="Members"
      lead="The people who can sign in to this workspace."
      actions={
        <Button look="primary" icon="plus" onClick={() => setInviting(true)}>
          Invite someone
        </Button>
      }
    >
      {(email || members.older || members.newer) && (
        <input
          class="input"
          type="search"
          aria-label="Find a member"
          placeholder="Find by whole email address"
          onInput={({ currentTarget: { value } }) => setEmail(tidy(value))}
        />
      )}
      <Table
        label="members"
        from={members}
        columns={{
          Member: (member) => (
            <Named name={member.name || member.email}>
              {[member.name && member.email, member.id === session.user && 'you'].filter(Boolean).join(' · ')}
            </Named>
          ),
          Role: ({ role }) => capital(role),
          Joined: (member) => <When at={member.joined_at} />,
          Actions: (member) =>
            (member.role !== 'owner' || session.role === 'owner') && (
              <>
                <Button look="small" about={`of ${member.email}`} onClick={() => edit(member)}>
                  Change role
                </Button>
                {member.id !== session.user && (
                  <Button look="small wary" about={member.email} onClick={() => remove(member)}>
                    Remove
                  </Button>
                )}
              </>
            ),
        }}
        empty={
          <Empty icon="people" title={email ? 'No member has that address' : 'No members yet'}>
            Invite someone, and they appear here once they accept.
          </Empty>
        }
      />
      <Section plain title="Open invitations">
        <Table
          label="invitations"
          from={invitations}
          columns={{
            Email: (invitation) => <Named name={invitation.email} />,
            Role: ({ role }) => capital(role),
            Expires: (invitation) => <When at={invitation.expires_at} />,
            Actions: (invitation) => (
              <Button
                look="small wary"
                about={`the invitation of ${invitation.email}`}
                onClick={() => revoke(invitation)}
              >
                Revoke
              </Button>
            ),
          }}
          empty={
            <Empty icon="people" title="No open invitations">
              An invitation is a link that works once. Sayso sends no mail, so you pass it on yourself.
            </Empty>
          }
        />
      </Section>
      {inviting && <Invite onMade={invitations.reload} onClose={() => setInviting(false)} />}
      {editing && (
        <ChangeRole
          member={editing}
          onChanged={editing.id === session.user ? () => session.reload().then(members.reload) : members.reload}
          onClose={() => edit(undefined)}
        />
      )}
    </Page>
  );
}

function Invite({ onMade, onClose }: { onMade(): void; onClose(): void }) {
  const { role } = useSession();
  const [made, setMade] = useState<CreatedInvitation>();
  const form = useForm({ email: '', role: 'learner' as Role });
  if (made) {
    return (
      <ShownOnce title="Pass on this link" label="Invitation link" text={made.url} onClose={onClose}>
        Send it to {made.email}. It works once, until <When at={made.expires_at} />.
      </ShownOnce>
    );
  }
  return (
    <FormDialog
      title="Invite someone"
      form={form}
      action="Create link"
      onClose={onClose}
      onSubmit={(body) => api('POST /v1/admin/invitations', { body }).then(setMade).then(onMade)}
    >
      <Text form={form} name="email" kind="email" label="Email" />
      <Select form={form} name="role" label="Role" options={rolesUpTo(role)} hint={ROLES} />
    </FormDialog>
  );
}

function ChangeRole({ member, onChanged, onClose }: { member: Member; onChanged(): Promise<void>; onClose(): void }) {
  const { role } = useSession();
  const form = useForm({ role: member.role });
  async function save(body: { role: Role }) {
    await api('PUT /v1/admin/members/{id}', { path: { id: member.id }, body });
    await onChanged();
    onClose();
    toast('Role changed');
  }
  return (
    <FormDialog
      title={`Role of ${member.name || member.email}`}
      form={form}
      action="Save role"
      onClose={onClose}
      onSubmit={save}
    >
      <Select form={form} name="role" label="Role" options={rolesUpTo(role)} hint={ROLES} />
    </FormDialog>
  );
}
