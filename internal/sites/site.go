// Package sites lets in learners for whom someone else vouches: a partner's web
// site, or a course platform. docs/embedding.md describes it.
package sites

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/realtime"
)

// Kind is how a site's learners arrive.
type Kind string

// The kinds.
const (
	Partner  Kind = "site"
	Platform Kind = "lti"
)

// SiteSettings are what an admin chooses.
type SiteSettings struct {
	Title      string               `json:"title" maxLength:"200"`
	Enabled    bool                 `json:"enabled"`
	Origins    []string             `json:"origins" maxItems:"50" doc:"The exact origins whose pages may frame it. A pasted page address is cut down to its origin."`
	Assistants []string             `json:"assistants" maxItems:"100" doc:"The names of those that it offers. The first is the default."`
	JWKSURL    string               `json:"jwks_url,omitempty" maxLength:"2000" doc:"Where the site publishes its keys. Without it, the site signs with a secret."`
	TrustEmail bool                 `json:"trust_email" required:"false" doc:"Pass on the email addresses that the site asserts, to connectors and the audit log."`
	Anonymous  config.AnonymousCaps `json:"anonymous" required:"false"`
}

// Site is one place that vouches for learners.
type Site struct {
	ID string `json:"id" doc:"The bubble's site attribute, and the aud claim of the site's JWTs."`
	SiteSettings
	Declared  bool      `json:"declared" doc:"It comes from the configuration file, and is read-only."`
	CreatedAt time.Time `json:"created_at"`

	Workspace string `json:"-"`
	Kind      Kind   `json:"-"`
	sealed    string // the secret; empty if it has none
	epoch     string
}

// Service keeps the sites and their learners' tokens.
type Service struct {
	Keys *Keys

	db     *store.DB
	vault  *vault.Vault
	engine *realtime.Engine
	key    []byte
}

// New returns the service. It signs with a key derived from the server's secret key.
func New(engine *realtime.Engine, secrets *vault.Vault, secretKey []byte, keys *Keys) (*Service, error) {
	key, err := hkdf.Key(sha256.New, secretKey, nil, "sayso site token", sha256.Size)
	return &Service{Keys: keys, db: engine.DB, vault: secrets, engine: engine, key: key}, err
}

func query(ctx context.Context, q store.Querier, where string, args ...any) ([]Site, error) {
	return store.All(ctx, q, func(s *Site) []any {
		return []any{&s.ID, &s.Workspace, &s.Kind, &s.Declared, store.JSON{Of: &s.SiteSettings}, &s.sealed, &s.epoch, store.Time(&s.CreatedAt)}
	}, `SELECT id, workspace, kind, declared, settings, secret, epoch, created_at FROM sites WHERE `+where, args...)
}

// Find returns a site of any workspace.
func (s *Service) Find(ctx context.Context, kind Kind, id string) (Site, error) {
	site, err := store.First(query(ctx, s.db, `id = $1 AND kind = $2`, id, kind))
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%s %.64q %w", kind.noun(), id, err)
	}
	return site, err
}

// Get returns one of a workspace's sites.
func Get(ctx context.Context, q store.Querier, workspace string, kind Kind, id string) (Site, error) {
	return store.First(query(ctx, q, `id = $1 AND kind = $2 AND workspace = $3`, id, kind, workspace))
}

// List returns all of a workspace's sites of one kind, oldest first.
func List(ctx context.Context, q store.Querier, workspace string, kind Kind) ([]Site, error) {
	return query(ctx, q, `workspace = $1 AND kind = $2 ORDER BY created_at, id`, workspace, kind)
}

func (k Kind) noun() string {
	if k == Platform {
		return "course platform"
	}
	return "site"
}

// Revoke ends the site's tokens and conversations, once it is saved.
func (site *Site) Revoke() { site.epoch = rand.Text() }

// Epoch changes whenever the site's tokens are revoked.
func (site *Site) Epoch() string { return site.epoch }

// Save stores a site, and ends whatever its new settings no longer allow.
func (s *Service) Save(ctx context.Context, tx *store.Tx, site *Site) error {
	old, err := store.First(query(ctx, tx, `id = $1`, site.ID))
	switch {
	case errors.Is(err, store.ErrNotFound):
		site.CreatedAt = store.Now()
		site.Revoke()
	case err != nil:
		return err
	default:
		if old.Enabled && !site.Enabled || old.JWKSURL != site.JWKSURL || old.Workspace != site.Workspace {
			site.Revoke()
		}
		withdrawn := slices.ContainsFunc(old.Assistants, func(name string) bool { return !slices.Contains(site.Assistants, name) })
		if everyone := old.epoch != site.epoch || withdrawn; everyone || old.Anonymous.Enabled && !site.Anonymous.Enabled {
			s.endOnCommit(ctx, tx, old, everyone)
		}
	}
	settings, err := json.Marshal(site.SiteSettings)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO sites (id, workspace, kind, declared, settings, secret, epoch, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET workspace = $2, settings = $5, secret = $6, epoch = $7`,
		site.ID, site.Workspace, site.Kind, site.Declared, string(settings), site.sealed, site.epoch, site.CreatedAt.UnixMicro())
	return err
}

func (s *Service) remove(ctx context.Context, tx *store.Tx, site Site) error {
	s.endOnCommit(ctx, tx, site, true)
	tx.OnCommit(func() { s.Keys.forget(site.ID) })
	if _, err := tx.ExecContext(ctx, `DELETE FROM sites WHERE id = $1`, site.ID); err != nil {
		return err
	}
	return caps.ForgetSite(ctx, tx, site.Workspace, site.ID)
}

// endOnCommit ends the conversations of a site's anonymous visitors, or of everyone from it.
func (s *Service) endOnCommit(ctx context.Context, tx *store.Tx, site Site, everyone bool) {
	tx.OnCommit(func() {
		_ = s.engine.EndAll(ctx, site.Workspace, func(learner auth.Learner) bool { // they end even if the wait is cut short
			return learner.Site == site.ID && (everyone || learner.Role == auth.RoleAnonymous)
		}, "An admin changed this site's access.")
	})
}

func (s *Service) setSecret(site *Site, secret string) {
	site.Revoke()
	if site.sealed = ""; secret != "" {
		site.sealed = s.vault.Seal("site:"+site.ID, []byte(secret))
	}
}

func (s *Service) secret(site Site) ([]byte, error) {
	if site.sealed == "" {
		return nil, nil
	}
	return s.vault.Unseal("site:"+site.ID, site.sealed)
}
