// Package sitesapi has the routes by which partner sites and course platforms
// bring their learners, and those by which admins manage them.
package sitesapi

import (
	"context"
	"fmt"
	"html"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/lti"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/web/api"
)

type routes struct {
	*api.Router
	sites *sites.Service
	lti   *lti.Service
}

// Mount adds the routes.
func Mount(router *api.Router, tool *lti.Service) {
	r := routes{Router: router, sites: tool.Sites, lti: tool}
	r.routeSites()
	r.routeEmbedding()
	r.routePlatforms()
	r.routeLaunch()
}

type partnerSite struct {
	sites.Site
	Secret            string `json:"secret,omitempty" doc:"Present only in the answer that made it."`
	Snippet           string `json:"snippet" doc:"The HTML for the partner's pages."`
	CSP               string `json:"csp" doc:"What those pages' Content-Security-Policy must allow."`
	PermissionsPolicy string `json:"permissions_policy" doc:"What their Permissions-Policy, if they send one, must allow."`
}

func describeSite(ctx context.Context, site sites.Site, secret string, err error) (partnerSite, error) {
	if err != nil {
		return partnerSite{}, err
	}
	base := api.SignedIn(ctx).BaseURL
	return partnerSite{Site: site, Secret: secret, CSP: sites.HostCSP(base), PermissionsPolicy: sites.HostPermissions(base),
		Snippet: fmt.Sprintf(`<script src="%s/widget.js" async></script>`+"\n"+`<sayso-bubble site="%s" assistant="%s"%s></sayso-bubble>`,
			html.EscapeString(base), site.ID, html.EscapeString(site.Assistants[0]), tokenAttribute(site))}, nil
}

// tokenAttribute leaves the snippet of a site that is open to visitors working as pasted.
func tokenAttribute(site sites.Site) string {
	if site.Anonymous.Enabled {
		return ""
	}
	return ` token-url="/sayso-token"`
}

func (r routes) routeSites() {
	const path = api.AdminPrefix + "sites"

	type siteList struct {
		Sites []partnerSite `json:"sites"`
	}
	api.Route(r.Router, http.StatusOK, http.MethodGet, path, "List the partner sites",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (siteList, error) {
			all, err := sites.List(ctx, r.lti.DB, admin.Workspace, sites.Partner)
			out := siteList{Sites: make([]partnerSite, len(all))}
			for i, site := range all {
				out.Sites[i], _ = describeSite(ctx, site, "", nil)
			}
			return out, err
		})

	api.Route(r.Router, http.StatusCreated, http.MethodPost, path, "Add a site; the answer holds its secret, this once",
		func(ctx context.Context, admin auth.Learner, in *api.Body[sites.SiteSettings]) (partnerSite, error) {
			site, secret, err := r.sites.Put(ctx, admin, "", in.Body)
			return describeSite(ctx, site, secret, err)
		})

	api.Route(r.Router, http.StatusOK, http.MethodGet, path+"/{id}", "Get a site",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (partnerSite, error) {
			site, err := sites.Get(ctx, r.lti.DB, admin.Workspace, sites.Partner, in.ID)
			return describeSite(ctx, site, "", err)
		})

	type siteChange struct {
		ID   string `path:"id"`
		Body sites.SiteSettings
	}
	api.Route(r.Router, http.StatusOK, http.MethodPut, path+"/{id}", "Change a site, or switch it on or off; giving up a jwks_url makes a secret",
		func(ctx context.Context, admin auth.Learner, in *siteChange) (partnerSite, error) {
			site, secret, err := r.sites.Put(ctx, admin, in.ID, in.Body)
			return describeSite(ctx, site, secret, err)
		})

	api.Route(r.Router, http.StatusNoContent, http.MethodDelete, path+"/{id}", "Delete a site, and end its tokens and conversations",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, r.sites.Delete(ctx, admin, sites.Partner, in.ID)
		})

	api.Route(r.Router, http.StatusOK, http.MethodPost, path+"/{id}/secret", "Regenerate a site's secret, and end its tokens and conversations",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (partnerSite, error) {
			site, secret, err := r.sites.Regenerate(ctx, admin, in.ID)
			return describeSite(ctx, site, secret, err)
		})

	api.Route(r.Router, http.StatusOK, http.MethodPost, path+"/{id}/preview-token", "Get a token for the live preview; the bubble takes it in place of the partner's JWT",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (sites.SiteToken, error) {
			return r.sites.Preview(ctx, admin, in.ID)
		})
}
