// Package lti makes Sayso an LTI 1.3 tool, which a course platform launches with
// its learner and course known. To the rest of the server a platform is a site.
// docs/lti.md describes it.
package lti

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// Service keeps the platforms and checks their launches.
type Service struct {
	DB    *store.DB
	Vault *vault.Vault
	Sites *sites.Service

	makingKey singleflight.Group
}

// PlatformSettings are what an admin registers.
type PlatformSettings struct {
	Title   string `json:"title" maxLength:"200"`
	Enabled bool   `json:"enabled"`
	Registration
	JWKSURL    string   `json:"jwks_url" maxLength:"2000" doc:"The platform's public keys."`
	Assistant  string   `json:"assistant"`
	Origins    []string `json:"origins" maxItems:"50" doc:"The origins at which learners use the platform. Only they may frame the app."`
	TrustEmail bool     `json:"trust_email" required:"false" doc:"Pass on the email addresses that the platform asserts, to connectors and the audit log."`
}

// Registration is how a platform and this tool know each other.
type Registration struct {
	Issuer        string   `json:"issuer" maxLength:"2000"`
	ClientID      string   `json:"client_id" required:"false" maxLength:"255" doc:"May be left for later: a platform gives it only once it has the tool's addresses."`
	DeploymentIDs []string `json:"deployment_ids" required:"false" maxItems:"500" doc:"May be left for later too."`
	AuthURL       string   `json:"auth_url" maxLength:"2000" doc:"The platform's OpenID Connect authorization endpoint."`
}

// Platform is a registered course platform.
type Platform struct {
	ID string `json:"id"`
	PlatformSettings
	Ready     bool      `json:"ready" doc:"It has a client id and a deployment, so it can launch."`
	CreatedAt time.Time `json:"created_at"`

	site sites.Site
}

func platform(site sites.Site, r Registration) Platform {
	return Platform{ID: site.ID, CreatedAt: site.CreatedAt, site: site, Ready: r.ClientID != "" && len(r.DeploymentIDs) > 0,
		PlatformSettings: PlatformSettings{Title: site.Title, Enabled: site.Enabled, Registration: r,
			JWKSURL: site.JWKSURL, Assistant: site.Assistants[0], Origins: site.Origins, TrustEmail: site.TrustEmail}}
}

func registration(ctx context.Context, q store.Querier, id string) (Registration, error) {
	return store.First(store.All(ctx, q, func(r *Registration) []any { return []any{store.JSON{Of: r}} },
		`SELECT registration FROM lti_platforms WHERE site = $1`, id))
}

func (s *Service) load(ctx context.Context, site sites.Site) (Platform, error) {
	r, err := registration(ctx, s.DB, site.ID)
	return platform(site, r), err
}

// Active returns a platform, of any workspace, that is switched on.
func (s *Service) Active(ctx context.Context, id string) (Platform, error) {
	site, err := s.Sites.Active(ctx, sites.Platform, id)
	if err != nil {
		return Platform{}, err
	}
	return s.load(ctx, site)
}

// Get returns one of a workspace's platforms.
func (s *Service) Get(ctx context.Context, workspace, id string) (Platform, error) {
	site, err := sites.Get(ctx, s.DB, workspace, sites.Platform, id)
	if err != nil {
		return Platform{}, err
	}
	return s.load(ctx, site)
}

// List returns a workspace's platforms, oldest first.
func (s *Service) List(ctx context.Context, workspace string) ([]Platform, error) {
	all, err := sites.List(ctx, s.DB, workspace, sites.Platform)
	platforms := make([]Platform, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		platforms[i], err = s.load(ctx, all[i])
	}
	return platforms, err
}

// Put changes a platform or, if id is empty, registers one.
func (s *Service) Put(ctx context.Context, admin auth.Learner, id string, in PlatformSettings) (saved Platform, err error) {
	settings, r, invalid := s.tidy(admin, in)
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		site, err := sites.Open(ctx, tx, admin, sites.Platform, id)
		if err != nil || invalid != nil {
			return cmp.Or(err, invalid)
		}
		old, err := registration(ctx, tx, site.ID)
		if err != nil && id != "" {
			return err
		}
		if old.Issuer != r.Issuer || old.ClientID != r.ClientID ||
			slices.ContainsFunc(old.DeploymentIDs, func(deployment string) bool { return !slices.Contains(r.DeploymentIDs, deployment) }) {
			site.Revoke()
		}
		site.SiteSettings = settings
		if err := s.Sites.Save(ctx, tx, &site); err != nil {
			return err
		}
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO lti_platforms (site, registration) VALUES ($1, $2)
			ON CONFLICT (site) DO UPDATE SET registration = $2`, site.ID, string(encoded)); err != nil {
			return err
		}
		saved = platform(site, r)
		return sites.Record(ctx, tx, admin, sites.Verb(id), site, saved.PlatformSettings)
	})
	return saved, err
}

func (s *Service) tidy(admin auth.Learner, in PlatformSettings) (sites.SiteSettings, Registration, error) {
	settings, err := s.Sites.Tidy(admin, sites.SiteSettings{Title: in.Title, Enabled: in.Enabled, Origins: in.Origins,
		Assistants: []string{in.Assistant}, JWKSURL: in.JWKSURL, TrustEmail: in.TrustEmail})
	var problems []error
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // Tidy joins them itself
		problems = joined.Unwrap()
	}
	for _, problem := range problems {
		if refusal, ok := errors.AsType[*fault.Error](problem); ok && strings.HasPrefix(refusal.Field, "assistants") {
			refusal.Field = "assistant"
		}
	}
	if settings.JWKSURL == "" {
		problems = append(problems, fault.Field("jwks_url", "the address of the platform's public keys is needed"))
	}
	r := Registration{Issuer: pasted.Trim(in.Issuer), ClientID: pasted.Trim(in.ClientID), AuthURL: pasted.Trim(in.AuthURL), DeploymentIDs: []string{}}
	if _, err := netguard.Parse(r.Issuer); err != nil {
		problems = append(problems, fault.Field("issuer", "%v", err))
	}
	if u, err := netguard.Parse(r.AuthURL); err != nil {
		problems = append(problems, fault.Field("auth_url", "%v", err))
	} else if u.Scheme != "https" && u.Hostname() != "localhost" && u.Hostname() != "127.0.0.1" {
		problems = append(problems, fault.Field("auth_url", "the address must begin with https://"))
	}
	for _, line := range in.DeploymentIDs {
		r.DeploymentIDs = append(r.DeploymentIDs, pasted.List(line)...)
	}
	slices.Sort(r.DeploymentIDs)
	r.DeploymentIDs = slices.Compact(r.DeploymentIDs)
	return settings, r, errors.Join(problems...)
}
