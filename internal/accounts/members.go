package accounts

import (
	"context"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// Member is an account, as one of its workspaces sees it.
type Member struct {
	ID       string    `json:"id" doc:"The user id in threads, approvals and the audit log."`
	Email    string    `json:"email"`
	Name     string    `json:"name"`
	Role     auth.Role `json:"role" enum:"owner,admin,learner"`
	JoinedAt time.Time `json:"joined_at"`
	// Position is the member's place in the list, for paging.
	Position string `json:"-"`
}

func selectMembers(ctx context.Context, q store.Querier, workspace, rest string, args ...any) ([]Member, error) {
	return store.All(ctx, q, func(m *Member) []any {
		return []any{&m.ID, &m.Email, &m.Name, &m.Role, store.Time(&m.JoinedAt), &m.Position}
	},
		`SELECT a.id, a.email, a.name, m.role, m.joined_at, m.position FROM members m JOIN accounts a ON a.id = m.account
		WHERE m.workspace = $1 AND `+rest, append([]any{workspace}, args...)...)
}

func getMember(ctx context.Context, q store.Querier, workspace, id string) (Member, error) {
	return store.First(selectMembers(ctx, q, workspace, `m.account = $2`, id))
}

// Members lists a workspace's, newest first. A non-empty email picks the one who has it.
func (s *Service) Members(ctx context.Context, workspace, email string, page store.Page) ([]Member, error) {
	return selectMembers(ctx, s.DB, workspace, `$2 IN ('', a.email) AND m.position < $3 ORDER BY m.position DESC LIMIT $4`, foldEmail(email), page.Cursor(), page.Limit)
}

// checkVacant keeps an address to one member of a workspace.
func checkVacant(ctx context.Context, tx *store.Tx, workspace, email string) error {
	taken, err := selectMembers(ctx, tx, workspace, `m.account IN (SELECT id FROM accounts WHERE email = $2)`, email)
	if len(taken) > 0 {
		return &fault.Error{Kind: fault.Conflict, Field: "email", Message: email + " is already a member of this workspace"}
	}
	return err
}

// join makes an account a member, or gives a member this role. how goes into the audit log.
func join(ctx context.Context, tx *store.Tx, workspace, account string, role auth.Role, how string) error {
	if err := exec(ctx, tx, `INSERT INTO members (workspace, account, role, joined_at, position, entered_at) VALUES ($1, $2, $3, $4, $5, 0)
		ON CONFLICT (workspace, account) DO UPDATE SET role = excluded.role`, workspace, account, role, now(), store.NewID()); err != nil {
		return err
	}
	member, err := getMember(ctx, tx, workspace, account)
	if err != nil {
		return err
	}
	// An invitation left open would let them back in after a removal.
	if err := dropInvitation(ctx, tx, workspace, member.Email); err != nil {
		return err
	}
	return audit.Record(ctx, tx, auth.Learner{Workspace: workspace, ID: account, Email: member.Email}, "member.join", member.Email,
		map[string]any{"role": role, "by": how})
}

// SetRole changes a member's role, and ends their conversations.
func (s *Service) SetRole(ctx context.Context, actor Actor, id string, role auth.Role) (member Member, err error) {
	err = s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		if member, err = getMember(ctx, tx, actor.Workspace, id); err != nil {
			return err
		}
		if err := checkGrant(actor.Learner, role); err != nil || member.Role == role {
			return err
		}
		if err := s.release(ctx, tx, actor.Learner, member, role, "Your role in this workspace has changed."); err != nil {
			return err
		}
		if err := exec(ctx, tx, `UPDATE members SET role = $1 WHERE workspace = $2 AND account = $3`, role, actor.Workspace, id); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "member.update", member.Email, map[string]any{"user": id, "from": member.Role, "role": role})
	})
	member.Role = role
	return member, err
}

// Remove takes a member out of actor's workspace, with their sessions, keys, invitations and personal secrets.
func (s *Service) Remove(ctx context.Context, actor Actor, id string) error {
	return s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		member, err := getMember(ctx, tx, actor.Workspace, id)
		if err != nil {
			return err
		}
		if err := s.release(ctx, tx, actor.Learner, member, "", "You are no longer a member of this workspace."); err != nil {
			return err
		}
		if err := tx.ExecAll(ctx, []string{
			`DELETE FROM api_keys WHERE workspace = $1 AND creator = $2`,
			`DELETE FROM mcp_secrets WHERE workspace = $1 AND learner = $2`,
			`DELETE FROM credentials WHERE workspace = $1 AND learner = $2`,
			`DELETE FROM oauth_grants WHERE workspace = $1 AND learner = $2`,
			`DELETE FROM oauth_flows WHERE workspace = $1 AND starter = $2`,
			`DELETE FROM members WHERE workspace = $1 AND account = $2`,
			`INSERT INTO former_members (workspace, account) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		}, actor.Workspace, id); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "member.remove", member.Email, map[string]any{"user": id, "role": member.Role})
	})
}

// Leave takes actor out of their own workspace.
func (s *Service) Leave(ctx context.Context, actor Actor) error {
	if !isSession(actor.Token) {
		return errNoAccount
	}
	return s.Remove(ctx, actor, actor.ID)
}

// release lets a member go from their role to next, which is empty for none, and
// takes back whatever they handed out that next could not have.
func (s *Service) release(ctx context.Context, tx *store.Tx, actor auth.Learner, member Member, next auth.Role, message string) error {
	if err := checkReach(actor, member.Role); err != nil {
		return err
	}
	if member.Role == auth.RoleOwner {
		if _, err := store.First(selectMembers(ctx, tx, actor.Workspace, `m.role = 'owner' AND m.account <> $2 LIMIT 1`, member.ID)); err != nil {
			return orElse(err, fault.New(fault.Conflict, "the workspace's last owner must stay; make someone else an owner first"))
		}
	}
	invitations, keys := `TRUE`, `TRUE`
	switch next {
	case auth.RoleOwner:
		invitations, keys = `FALSE`, `FALSE`
	case auth.RoleAdmin:
		invitations, keys = `role = 'owner'`, `role = 'owner'`
	case auth.RoleLearner:
		keys = `role <> 'learner'`
	}
	if err := exec(ctx, tx, `DELETE FROM account_links WHERE kind = 'invitation' AND workspace = $1 AND `+invitations+` AND (creator = $2 OR
		creator IN (SELECT '`+keyUser+`' || id FROM api_keys WHERE workspace = $1 AND creator = $2))`, actor.Workspace, member.ID); err != nil {
		return err
	}
	lowered, err := store.Texts(ctx, tx, `UPDATE api_keys SET role = $3 WHERE workspace = $1 AND creator = $2 AND `+keys+` RETURNING '`+keyUser+`' || id`,
		actor.Workspace, member.ID, next)
	s.endConversations(ctx, tx, actor.Workspace, append(lowered, member.ID), message)
	return err
}
