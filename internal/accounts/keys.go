package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// keyUser begins the user id of an API key. A key is a user of its own, so it
// reaches neither its creator's threads nor their personal credentials.
const keyUser = "key:"

// Issued is what may be shown of a lasting token.
type Issued struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Hint         string    `json:"hint" doc:"Its last four characters."`
	Creator      string    `json:"creator" doc:"A user id."`
	CreatorEmail string    `json:"creator_email,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	LastUsedAt   time.Time `json:"last_used_at,omitzero" doc:"To within a minute. Absent if never used."`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
}

func (i *Issued) fields() []any {
	return []any{&i.ID, &i.Name, &i.Hint, &i.Creator, &i.CreatorEmail, store.Time(&i.CreatedAt), optionalTime{&i.LastUsedAt}, optionalTime{&i.ExpiresAt}}
}

// issue makes a token that lasts for days, or without end if that is 0.
func issue(actor Actor, prefix, name string, days int) (made Issued, secret string, err error) {
	if err = checkName("name", &name); name == "" {
		err = fault.Field("name", "a name is needed, to tell it from others")
	}
	secret = prefix + rand.Text() + rand.Text()[:4] // the hint gives four away
	made = Issued{ID: store.NewID(), Name: name, Hint: secret[len(secret)-4:], Creator: actor.ID, CreatorEmail: actor.Email, CreatedAt: store.Now()}
	if days > 0 {
		made.ExpiresAt = made.CreatedAt.AddDate(0, 0, days)
	}
	// The holder of a signed token has no membership to end with, only the token.
	if !isSession(actor.Token) && (days == 0 || actor.Expires.Before(made.ExpiresAt)) {
		made.ExpiresAt = actor.Expires.UTC()
	}
	return made, secret, err
}

// APIKey is a key without its secret.
type APIKey struct {
	Issued
	Role auth.Role `json:"role" enum:"owner,admin,learner"`
}

// APIKeyRequest describes a key to make.
type APIKeyRequest struct {
	Name string    `json:"name"`
	Role auth.Role `json:"role,omitempty" enum:"owner,admin,learner" doc:"The default is learner. No higher than your own."`
	Days int       `json:"expires_in_days,omitempty" minimum:"0" maximum:"3650" doc:"The default is never."`
}

// CreateKey returns a new key, and its secret for the only time.
func (s *Service) CreateKey(ctx context.Context, actor Actor, in APIKeyRequest) (key APIKey, secret string, err error) {
	if isKey(actor.Token) {
		return key, "", fault.New(fault.Forbidden, "an API key cannot make keys, which would outlive it")
	}
	key.Role = cmp.Or(in.Role, auth.RoleLearner)
	key.Issued, secret, err = issue(actor, keyPrefix, in.Name, in.Days)
	if err := errors.Join(checkGrant(actor.Learner, key.Role), err); err != nil {
		return key, "", err
	}
	return key, secret, s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		if err := exec(ctx, tx, `INSERT INTO api_keys (id, workspace, name, role, digest, hint, creator, creator_email, created_at, used_at, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10)`, key.ID, actor.Workspace, key.Name, key.Role, digest(secret), key.Hint,
			key.Creator, key.CreatorEmail, key.CreatedAt.UnixMicro(), max(key.ExpiresAt.UnixMicro(), 0)); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "api_key.create", key.Name, map[string]any{"user": keyUser + key.ID, "role": key.Role})
	})
}

func selectKeys(ctx context.Context, q store.Querier, rest string, args ...any) ([]APIKey, error) {
	return store.All(ctx, q, func(k *APIKey) []any { return append(k.fields(), &k.Role) },
		`SELECT id, name, hint, creator, creator_email, created_at, used_at, expires_at, role FROM api_keys WHERE workspace = $1 AND `+rest, args...)
}

// Keys lists a workspace's.
func (s *Service) Keys(ctx context.Context, workspace string, page store.Page) ([]APIKey, error) {
	return selectKeys(ctx, s.DB, `id < $2 ORDER BY id DESC LIMIT $3`, workspace, page.Cursor(), page.Limit)
}

// RevokeKey ends a key, its conversations, and the invitations made with it.
func (s *Service) RevokeKey(ctx context.Context, actor Actor, id string) error {
	return s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		key, err := store.First(selectKeys(ctx, tx, `id = $2`, actor.Workspace, id))
		if err := cmp.Or(err, checkReach(actor.Learner, key.Role)); err != nil {
			return err
		}
		return s.dropKey(ctx, tx, actor.Learner, key)
	})
}

func (s *Service) dropKey(ctx context.Context, tx *store.Tx, actor auth.Learner, key APIKey) error {
	if err := tx.ExecAll(ctx, []string{
		`DELETE FROM api_keys WHERE workspace = $1 AND id = $2`,
		`DELETE FROM account_links WHERE workspace = $1 AND creator = '` + keyUser + `' || $2`,
	}, actor.Workspace, key.ID); err != nil {
		return err
	}
	s.endConversations(ctx, tx, actor.Workspace, []string{keyUser + key.ID}, "The API key was revoked.")
	return audit.Record(ctx, tx, actor, "api_key.revoke", key.Name, map[string]any{"user": keyUser + key.ID})
}

// takeBack ends the keys, MCP secrets and invitations that a member has made. After
// a password reset, any of them may be the work of whoever stole the account.
func (s *Service) takeBack(ctx context.Context, tx *store.Tx, member auth.Learner) error {
	keys, err := selectKeys(ctx, tx, `creator = $2`, member.Workspace, member.ID)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := s.dropKey(ctx, tx, member, key); err != nil {
			return err
		}
	}
	s.endConversations(ctx, tx, member.Workspace, []string{member.ID}, "Your password was reset.")
	return tx.ExecAll(ctx, []string{
		`DELETE FROM account_links WHERE kind = 'invitation' AND workspace = $1 AND creator = $2`,
		`DELETE FROM mcp_secrets WHERE workspace = $1 AND learner = $2`,
	}, member.Workspace, member.ID)
}
