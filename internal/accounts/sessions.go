package accounts

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	sessionLifetime = 30 * 24 * time.Hour
	mostSessions    = 50 // of one account; the oldest gives way
)

var errNoAccount = fault.New(fault.Forbidden, "this needs an account's session, not an API key or a signed token")

// SessionToken is the answer to every way of signing in.
type SessionToken struct {
	Token     string    `json:"token" doc:"A bearer token for this one workspace."`
	ExpiresAt time.Time `json:"expires_at"`
	Workspace string    `json:"workspace"`
	Role      auth.Role `json:"role" enum:"owner,admin,learner"`
}

// Account is a person, across their workspaces.
type Account struct {
	ID          string `json:"id"`
	Email       string `json:"email"`
	Name        string `json:"name"`
	Operator    bool   `json:"operator" doc:"May create workspaces."`
	HasPassword bool   `json:"has_password"`
	HasOIDC     bool   `json:"has_oidc" doc:"Is linked to an OpenID Connect identity."`
}

// Membership is a workspace that someone can enter.
type Membership struct {
	Name  string    `json:"name"`
	Title string    `json:"title"`
	Role  auth.Role `json:"role" enum:"owner,admin,learner"`
}

// SessionInfo describes the holder of a token.
type SessionInfo struct {
	auth.Learner
	Account    *Account     `json:"account,omitempty" doc:"Absent for an API key or a signed token, such as the demo's."`
	Workspaces []Membership `json:"workspaces"`
	ExpiresAt  time.Time    `json:"expires_at,omitzero"`
}

// Describe says who actor is, and where else they can go.
func (s *Service) Describe(ctx context.Context, actor Actor) (SessionInfo, error) {
	info := SessionInfo{Learner: actor.Learner, ExpiresAt: actor.Expires}
	if actor.Role == auth.RoleAnonymous {
		return info, fault.New(fault.Forbidden, "an anonymous visitor has no session")
	}
	if !isSession(actor.Token) {
		workspace, err := s.Workspace(ctx, actor.Workspace)
		info.Workspaces = []Membership{{Name: workspace.Name, Title: workspace.Title, Role: actor.Role}}
		return info, err
	}
	account, err := getAccount(ctx, s.DB, actor.ID)
	if err != nil {
		return info, err
	}
	info.Account = &account
	info.Workspaces, err = s.memberships(ctx, s.DB, actor.ID)
	return info, err
}

func getAccount(ctx context.Context, q store.Querier, id string) (Account, error) {
	return store.First(store.All(ctx, q, func(a *Account) []any {
		return []any{&a.ID, &a.Email, &a.Name, &a.Operator, &a.HasPassword, &a.HasOIDC}
	},
		`SELECT id, email, name, operator, password <> '', EXISTS (SELECT 1 FROM oidc_identities WHERE account = $1) FROM accounts WHERE id = $1`, id))
}

// memberships lists the workspace entered last first, and none that has left the configuration.
func (s *Service) memberships(ctx context.Context, q store.Querier, account string) ([]Membership, error) {
	all, err := store.All(ctx, q, func(m *Membership) []any { return []any{&m.Name, &m.Title, &m.Role} },
		`SELECT m.workspace, COALESCE(NULLIF(w.title, ''), m.workspace), m.role FROM members m LEFT JOIN workspaces w ON w.name = m.workspace
		WHERE m.account = $1 ORDER BY m.entered_at DESC, m.workspace`, account)
	return slices.DeleteFunc(all, func(m Membership) bool { return !s.Workspaces.HasWorkspace(m.Name) }), err
}

// choose picks the named one of an account's workspaces, or else the one entered last.
func (s *Service) choose(ctx context.Context, tx *store.Tx, account, workspace string) (Membership, error) {
	all, err := s.memberships(ctx, tx, account)
	if err != nil {
		return Membership{}, err
	}
	if len(all) == 0 {
		return Membership{}, fault.New(fault.Forbidden, "this account is in no workspace; ask an admin for an invitation")
	}
	i := slices.IndexFunc(all, func(m Membership) bool { return workspace == "" || m.Name == workspace })
	if i < 0 {
		return Membership{}, fault.New(fault.NotFound, "that workspace was not found among yours")
	}
	return all[i], nil
}

func (s *Service) startSession(ctx context.Context, tx *store.Tx, account, workspace string) (SessionToken, error) {
	in, err := s.choose(ctx, tx, account, workspace)
	if err != nil {
		return SessionToken{}, err
	}
	return newSession(ctx, tx, account, in)
}

func newSession(ctx context.Context, tx *store.Tx, account string, in Membership) (SessionToken, error) {
	if err := exec(ctx, tx, `DELETE FROM sessions WHERE expires_at <= $1 OR account = $2 AND id NOT IN
		(SELECT DISTINCT id FROM sessions WHERE account = $2 ORDER BY id DESC LIMIT $3)`, now(), account, mostSessions-1); err != nil {
		return SessionToken{}, err
	}
	return enter(ctx, tx, store.NewID(), account, in, store.Now())
}

// enter gives a session its token for a workspace, in place of any that it had there.
func enter(ctx context.Context, tx *store.Tx, session, account string, in Membership, began time.Time) (SessionToken, error) {
	out := SessionToken{Token: sessionPrefix + rand.Text(), ExpiresAt: began.Add(sessionLifetime), Workspace: in.Name, Role: in.Role}
	if err := exec(ctx, tx, `UPDATE members SET entered_at = $1 WHERE workspace = $2 AND account = $3`, now(), in.Name, account); err != nil {
		return out, err
	}
	return out, exec(ctx, tx, `INSERT INTO sessions (id, workspace, account, digest, created_at, used_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id, workspace) DO UPDATE SET digest = excluded.digest, used_at = excluded.used_at`,
		session, in.Name, account, digest(out.Token), began.UnixMicro(), now(), out.ExpiresAt.UnixMicro())
}

// sessionOf returns the id of actor's session, or refuses one who has none.
func (s *Service) sessionOf(ctx context.Context, actor Actor) (string, error) {
	if !isSession(actor.Token) {
		return "", errNoAccount
	}
	b, err := lookUp(ctx, s.DB, actor.Token)
	return b.session, err
}

// Lasts returns a way to tell whether token's session is still in its workspace, which it may
// be under a newer token. For a token that is no session's, the answer is always no.
func (s *Service) Lasts(ctx context.Context, token string) func(context.Context) bool {
	if !isSession(token) {
		return func(context.Context) bool { return false }
	}
	b, _ := lookUp(ctx, s.DB, token) // failing that, it matches no session
	return func(ctx context.Context) bool {
		found, err := store.Texts(ctx, s.DB, `SELECT id FROM sessions WHERE id = $1 AND workspace = $2`, b.session, b.Workspace)
		return err != nil || len(found) > 0
	}
}

// inSession runs a write that only an account's session may ask for.
func (s *Service) inSession(ctx context.Context, actor Actor, write func(context.Context, *store.Tx, bearer) error) error {
	if !isSession(actor.Token) {
		return errNoAccount
	}
	return s.signingIn(ctx, func(ctx context.Context, tx *store.Tx) error {
		b, err := lookUp(ctx, tx, actor.Token)
		if err != nil {
			return err
		}
		return write(ctx, tx, b)
	})
}

// Switch returns the session's token for another of the account's workspaces.
func (s *Service) Switch(ctx context.Context, actor Actor, workspace string) (out SessionToken, err error) {
	err = s.inSession(ctx, actor, func(ctx context.Context, tx *store.Tx, b bearer) error {
		in, err := s.choose(ctx, tx, b.ID, pasted.Trim(workspace))
		if err == nil {
			out, err = enter(ctx, tx, b.session, b.ID, in, b.created)
		}
		return err
	})
	return out, err
}

// SignOut ends actor's session in every workspace.
func (s *Service) SignOut(ctx context.Context, actor Actor) error {
	return s.inSession(ctx, actor, func(ctx context.Context, tx *store.Tx, b bearer) error {
		return exec(ctx, tx, `DELETE FROM sessions WHERE id = $1`, b.session)
	})
}

// AccountSession is one sign-in that has not ended.
type AccountSession struct {
	ID         string    `json:"id"`
	Current    bool      `json:"current"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at"`
	ExpiresAt  time.Time `json:"expires_at"`
}

// Sessions lists the account's, newest first.
func (s *Service) Sessions(ctx context.Context, actor Actor) ([]AccountSession, error) {
	current, err := s.sessionOf(ctx, actor)
	if err != nil {
		return nil, err
	}
	return store.All(ctx, s.DB, func(a *AccountSession) []any {
		return []any{&a.ID, &a.Current, store.Time(&a.CreatedAt), store.Time(&a.LastUsedAt), store.Time(&a.ExpiresAt)}
	}, `SELECT id, id = $1, MIN(created_at), MAX(used_at), MIN(expires_at) FROM sessions
		WHERE account = $2 AND expires_at > $3 GROUP BY id ORDER BY id DESC`, current, actor.ID, now())
}

// RevokeSession ends one of the account's sessions.
func (s *Service) RevokeSession(ctx context.Context, actor Actor, id string) error {
	return s.inSession(ctx, actor, func(ctx context.Context, tx *store.Tx, b bearer) error {
		found, err := s.endSessions(ctx, tx, b.ID, `id = $2`, id)
		if err == nil && !found {
			return store.ErrNotFound
		}
		return err
	})
}

// endSessions ends those that match a condition on $2. A conversation does not
// know which session began it, so all the account's in those workspaces end.
func (s *Service) endSessions(ctx context.Context, tx *store.Tx, account, condition, id string) (found bool, _ error) {
	workspaces, err := store.Texts(ctx, tx, `DELETE FROM sessions WHERE account = $1 AND `+condition+` RETURNING workspace`, account, id)
	slices.Sort(workspaces)
	for _, workspace := range slices.Compact(workspaces) {
		s.endConversations(ctx, tx, workspace, []string{account}, "One of your sessions was ended.")
	}
	return len(workspaces) > 0, err
}
