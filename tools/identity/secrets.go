package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

var errUnreadable = fault.New(fault.Conflict, "the workspace's signing secret cannot be decrypted; an admin must regenerate it")

// Secrets keeps each workspace's signing secret, which is made on first use.
type Secrets struct {
	DB    *store.DB
	Vault *vault.Vault
}

// SigningSecret describes a workspace's secret.
type SigningSecret struct {
	KeyID         string    `json:"key_id"`
	Secret        string    `json:"secret,omitempty" doc:"Only when revealed or regenerated."`
	CreatedAt     time.Time `json:"created_at"`
	PreviousKeyID string    `json:"previous_key_id,omitempty" doc:"During an overlap, the key that also signs."`
	PreviousUntil time.Time `json:"previous_until,omitzero"`

	sealed, previousSealed string
}

func sealContext(workspace, keyID string) string { return "signing:" + keyID + ":" + workspace }

func load(ctx context.Context, q store.Querier, workspace string) (SigningSecret, error) {
	s, err := store.First(store.All(ctx, q, func(s *SigningSecret) []any {
		return []any{&s.KeyID, &s.sealed, store.Time(&s.CreatedAt), &s.PreviousKeyID, &s.previousSealed, store.Time(&s.PreviousUntil)}
	}, `SELECT key_id, sealed, created_at, previous_key_id, previous_sealed, previous_until FROM signing_secrets WHERE workspace = $1`, workspace))
	if !time.Now().Before(s.PreviousUntil) {
		s.PreviousKeyID, s.PreviousUntil = "", time.Time{}
	}
	return s, err
}

func newKey() Key {
	return Key{ID: "k_" + strings.ToLower(rand.Text()[:10]), Secret: "sayso_sig_" + rand.Text() + rand.Text()}
}

// Get describes the secret without giving it.
func (s Secrets) Get(ctx context.Context, workspace string) (SigningSecret, error) {
	secret, err := load(ctx, s.DB, workspace)
	if !errors.Is(err, store.ErrNotFound) {
		return secret, err
	}
	key := newKey()
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO signing_secrets (workspace, key_id, sealed, created_at, previous_key_id, previous_sealed, previous_until)
			VALUES ($1, $2, $3, $4, '', '', 0) ON CONFLICT (workspace) DO NOTHING`,
			workspace, key.ID, s.Vault.Seal(sealContext(workspace, key.ID), []byte(key.Secret)), store.Now().UnixMicro())
		if err == nil {
			secret, err = load(ctx, tx, workspace)
		}
		return err
	})
	return secret, err
}

// Keys returns what to sign with now: the current key, and during an overlap the one before.
func (s Secrets) Keys(ctx context.Context, workspace string) ([]Key, error) {
	secret, err := s.Get(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return s.unseal(workspace, secret)
}

func (s Secrets) unseal(workspace string, secret SigningSecret) ([]Key, error) {
	plain, err := s.Vault.Unseal(sealContext(workspace, secret.KeyID), secret.sealed)
	if err != nil {
		return nil, errUnreadable
	}
	keys := []Key{{secret.KeyID, string(plain)}}
	if secret.PreviousKeyID != "" {
		if plain, err := s.Vault.Unseal(sealContext(workspace, secret.PreviousKeyID), secret.previousSealed); err == nil {
			keys = append(keys, Key{secret.PreviousKeyID, string(plain)})
		}
	}
	return keys, nil
}

// Reveal gives the secret, once the audit log has taken note.
func (s Secrets) Reveal(ctx context.Context, actor auth.Learner) (SigningSecret, error) {
	secret, err := s.Get(ctx, actor.Workspace)
	if err != nil {
		return secret, err
	}
	keys, err := s.unseal(actor.Workspace, secret)
	if err != nil {
		return secret, err
	}
	secret.Secret = keys[0].Secret
	return secret, s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return audit.Record(ctx, tx, actor, "signing_secret.reveal", secret.KeyID, nil)
	})
}

// Regenerate makes a new secret. The one that it replaces also signs until overlap has passed.
func (s Secrets) Regenerate(ctx context.Context, actor auth.Learner, overlap time.Duration) (SigningSecret, error) {
	secret, err := s.Get(ctx, actor.Workspace)
	if err != nil {
		return secret, err
	}
	key, now := newKey(), store.Now()
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE signing_secrets SET previous_key_id = key_id, previous_sealed = sealed, previous_until = $2,
			key_id = $3, sealed = $4, created_at = $5 WHERE workspace = $1`,
			actor.Workspace, now.Add(overlap).UnixMicro(), key.ID, s.Vault.Seal(sealContext(actor.Workspace, key.ID), []byte(key.Secret)), now.UnixMicro())
		if err != nil {
			return err
		}
		if secret, err = load(ctx, tx, actor.Workspace); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor, "signing_secret.regenerate", key.ID, map[string]any{"overlap_seconds": overlap.Seconds()})
	})
	secret.Secret = key.Secret
	return secret, err
}
