package sites

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
)

// perWorkspace bounds the sites of each kind, so that their list needs no paging.
const perWorkspace = 200

// Tidy checks settings and puts them in their stored form. Each error names its field.
func (s *Service) Tidy(admin auth.Learner, in SiteSettings) (SiteSettings, error) {
	var problems []error
	out := SiteSettings{Title: pasted.Trim(in.Title), Enabled: in.Enabled, JWKSURL: pasted.Trim(in.JWKSURL), TrustEmail: in.TrustEmail, Anonymous: in.Anonymous.WithDefaults()}
	if out.Title == "" || strings.ContainsFunc(out.Title, unicode.IsControl) {
		problems = append(problems, fault.Field("title", "a title on one line is needed"))
	}
	var err error
	if out.Origins, err = tidyOrigins(in.Origins); err != nil {
		problems = append(problems, err)
	}
	known := s.engine.Directory.Assistants(auth.Learner{Workspace: admin.Workspace, Role: auth.RoleLearner})
	for i, name := range in.Assistants {
		// An assistant that has since gone must not stand in the way of switching off.
		if name = pasted.Trim(name); in.Enabled && !slices.ContainsFunc(known, func(a *realtime.Assistant) bool { return a.Name == name }) {
			problems = append(problems, fault.Field(fmt.Sprintf("assistants[%d]", i), "the workspace has no assistant %q that learners may use", name))
		} else if !slices.Contains(out.Assistants, name) {
			out.Assistants = append(out.Assistants, name)
		}
	}
	if len(in.Assistants) == 0 {
		problems = append(problems, fault.Field("assistants", "choose at least one assistant"))
	}
	if out.JWKSURL != "" {
		if err := s.Keys.Guard.CheckURL(out.JWKSURL); err != nil {
			problems = append(problems, fault.Field("jwks_url", "%v", err))
		}
	}
	return out, errors.Join(problems...)
}

func tidyOrigins(lines []string) (origins []string, _ error) {
	var problems []error
	for i, line := range lines {
		for _, text := range pasted.List(line) {
			if origin, err := config.Origin(text); err != nil {
				problems = append(problems, fault.Field(fmt.Sprintf("origins[%d]", i), "%v", err))
			} else if !slices.Contains(origins, origin) {
				origins = append(origins, origin)
			}
		}
	}
	// They all go in one header, which proxies bound.
	const longestList = 3000
	if len(origins)+len(problems) == 0 {
		return nil, fault.Field("origins", "list at least one origin, such as https://school.example")
	} else if len(strings.Join(origins, " ")) > longestList {
		return nil, fault.Field("origins", "the origins may take up %d characters in all", longestList)
	}
	return origins, errors.Join(problems...)
}

// Open returns a site for an admin to change or, if id is empty, a new one.
func Open(ctx context.Context, tx *store.Tx, admin auth.Learner, kind Kind, id string) (Site, error) {
	if id == "" {
		all, err := List(ctx, tx, admin.Workspace, kind)
		if len(all) >= perWorkspace {
			err = fault.New(fault.Conflict, "a workspace may have %d %ss", perWorkspace, kind.noun())
		}
		return Site{ID: store.NewID(), Workspace: admin.Workspace, Kind: kind}, err
	}
	site, err := Get(ctx, tx, admin.Workspace, kind, id)
	if site.Declared {
		err = fault.New(fault.Conflict, "site %q is declared in the configuration file; change it there", id)
	}
	return site, err
}

// Record logs a change to a site.
func Record(ctx context.Context, tx *store.Tx, admin auth.Learner, verb string, site Site, settings any) error {
	return audit.Record(ctx, tx, admin, string(site.Kind)+"."+verb, site.Title, map[string]any{"id": site.ID, "settings": settings})
}

// Verb is what the audit log calls saving the site with this id, which is empty for a new one.
func Verb(id string) string {
	if id == "" {
		return "create"
	}
	return "update"
}

func newSecret() string { return "sayso_site_" + rand.Text() + rand.Text() }

// Put changes a partner site or, if id is empty, makes one. If the site needed a
// secret and had none, the new one is returned, this once.
func (s *Service) Put(ctx context.Context, admin auth.Learner, id string, settings SiteSettings) (site Site, secret string, err error) {
	settings, invalid := s.Tidy(admin, settings)
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if site, err = Open(ctx, tx, admin, Partner, id); err != nil || invalid != nil {
			return cmp.Or(err, invalid)
		}
		site.SiteSettings = settings
		if wanted := site.JWKSURL == ""; wanted != (site.sealed != "") {
			if wanted {
				secret = newSecret()
			}
			s.setSecret(&site, secret)
		}
		if err := s.Save(ctx, tx, &site); err != nil {
			return err
		}
		return Record(ctx, tx, admin, Verb(id), site, settings)
	})
	return site, secret, err
}

// Regenerate gives a site a new secret, which ends its tokens and conversations.
func (s *Service) Regenerate(ctx context.Context, admin auth.Learner, id string) (site Site, secret string, err error) {
	secret = newSecret()
	err = s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if site, err = Open(ctx, tx, admin, Partner, id); err != nil {
			return err
		}
		if site.JWKSURL != "" {
			return fault.New(fault.Conflict, "the site signs with the keys at its jwks_url, and has no secret")
		}
		s.setSecret(&site, secret)
		if err := s.Save(ctx, tx, &site); err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "site.regenerate", site.Title, map[string]any{"id": id})
	})
	return site, secret, err
}

// Delete removes a site, which ends its tokens and conversations.
func (s *Service) Delete(ctx context.Context, admin auth.Learner, kind Kind, id string) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		site, err := Open(ctx, tx, admin, kind, id)
		if err != nil {
			return err
		}
		if err := s.remove(ctx, tx, site); err != nil {
			return err
		}
		return Record(ctx, tx, admin, "delete", site, site.SiteSettings)
	})
}

// Declare makes the stored declared sites those of the configuration. A site
// whose secret has not changed keeps its tokens.
func (s *Service) Declare(ctx context.Context, workspaces []config.Workspace) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		stored, err := query(ctx, tx, `declared`)
		if err != nil {
			return err
		}
		left := map[string]Site{}
		for _, site := range stored {
			left[site.ID] = site
		}
		for _, workspace := range workspaces {
			for _, declared := range workspace.Sites {
				if err := s.declare(ctx, tx, left[declared.Name], workspace.Name, declared); err != nil {
					return fmt.Errorf("site %q: %w", declared.Name, err)
				}
				delete(left, declared.Name)
			}
		}
		for _, site := range left {
			if err := s.remove(ctx, tx, site); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) declare(ctx context.Context, tx *store.Tx, site Site, workspace string, c config.Site) error {
	origins, err := tidyOrigins(c.Origins)
	if err != nil {
		return err
	}
	site.ID, site.Workspace, site.Kind, site.Declared = c.Name, workspace, Partner, true
	site.SiteSettings = SiteSettings{Title: cmp.Or(c.Title, c.Name), Enabled: c.Enabled, Origins: origins, Assistants: c.Assistants,
		JWKSURL: c.JWKSURL, TrustEmail: c.TrustEmail, Anonymous: c.Anonymous.WithDefaults()}
	if secret, err := s.secret(site); err != nil || string(secret) != c.Secret {
		s.setSecret(&site, c.Secret)
	}
	return s.Save(ctx, tx, &site)
}
