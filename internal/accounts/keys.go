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

// APIKey is a key without its secret.
type APIKey struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Role         auth.Role `json:"role" enum:"owner,admin,learner"`
	Hint         string    `json:"hint" doc:"The key's last four characters."`
	Creator      string    `json:"creator" doc:"A user id."`
	CreatorEmail string    `json:"creator_email,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	LastUsedAt   time.Time `json:"last_used_at,omitzero" doc:"To within a minute. Absent if never used."`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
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
	in.Role = cmp.Or(in.Role, auth.RoleLearner)
	if err = checkName("name", &in.Name); in.Name == "" {
		err = fault.Field("name", "a name is needed, to tell the key from others")
	}
	if err := errors.Join(checkGrant(actor.Learner, in.Role), err); err != nil {
		return key, "", err
	}
	secret = keyPrefix + rand.Text() + rand.Text()[:4] // the hint gives four away
	key = APIKey{ID: store.NewID(), Name: in.Name, Role: in.Role, Hint: secret[len(secret)-4:], Creator: actor.ID, CreatorEmail: actor.Email, CreatedAt: store.Now()}
	if in.Days > 0 {
		key.ExpiresAt = key.CreatedAt.AddDate(0, 0, in.Days)
	}
	// The holder of a signed token has no membership to end with, only the token.
	if !isSession(actor.Token) && (in.Days == 0 || actor.Expires.Before(key.ExpiresAt)) {
		key.ExpiresAt = actor.Expires.UTC()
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
	return store.All(ctx, q, func(k *APIKey) []any {
		return []any{&k.ID, &k.Name, &k.Role, &k.Hint, &k.Creator, &k.CreatorEmail, store.Time(&k.CreatedAt), optionalTime{&k.LastUsedAt}, optionalTime{&k.ExpiresAt}}
	}, `SELECT id, name, role, hint, creator, creator_email, created_at, used_at, expires_at FROM api_keys WHERE workspace = $1 AND `+rest, args...)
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
		if err := execAll(ctx, tx, []string{
			`DELETE FROM api_keys WHERE workspace = $1 AND id = $2`,
			`DELETE FROM account_links WHERE workspace = $1 AND creator = '` + keyUser + `' || $2`,
		}, actor.Workspace, id); err != nil {
			return err
		}
		s.endConversations(ctx, tx, actor.Workspace, []string{keyUser + id}, "The API key was revoked.")
		return audit.Record(ctx, tx, actor.Learner, "api_key.revoke", key.Name, map[string]any{"user": keyUser + id})
	})
}
