package sitesapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/web"
	"github.com/sayso-voice/sayso/web/api"
)

func (r routes) routeEmbedding() {
	type bySite struct {
		Site string `path:"site"`
	}
	type publicSite struct {
		ID         string   `json:"id"`
		Origins    []string `json:"origins" doc:"The host pages whose messages the bubble may trust, besides the server's own."`
		Assistants []string `json:"assistants" doc:"Their names. The first is the default."`
		Anonymous  bool     `json:"anonymous"`
	}
	api.Route(r.Router, http.StatusOK, http.MethodGet, api.PublicPrefix+"sites/{site}", "Get a site's public settings; 403 if it is switched off",
		func(ctx context.Context, _ auth.Learner, in *bySite) (publicSite, error) {
			site, err := r.sites.Active(ctx, sites.Partner, in.Site)
			return publicSite{ID: site.ID, Origins: site.Origins, Assistants: site.Assistants, Anonymous: site.Anonymous.Enabled}, err
		})

	type siteTokenRequest struct {
		Site string `path:"site"`
		Body struct {
			JWT       string `json:"jwt,omitempty" maxLength:"16384" doc:"What the partner's server signed, or a preview token."`
			Anonymous bool   `json:"anonymous,omitempty"`
			Token     string `json:"token,omitempty" maxLength:"4096" doc:"With anonymous: the visitor's earlier token, even if expired, to stay the same visitor."`
		}
	}
	api.Route(r.Router, http.StatusOK, http.MethodPost, api.PublicPrefix+"sites/{site}/token", "Get a bearer token for a site's learner or anonymous visitor",
		func(ctx context.Context, _ auth.Learner, in *siteTokenRequest) (sites.SiteToken, error) {
			switch site, err := r.sites.Active(ctx, sites.Partner, in.Site); {
			case err != nil:
				return sites.SiteToken{}, err
			case in.Body.Anonymous == (in.Body.JWT != ""):
				return sites.SiteToken{}, fault.New(fault.Invalid, `send either "jwt" or "anonymous": true`)
			case in.Body.Anonymous:
				return r.sites.Visit(ctx, site, api.SignedIn(ctx).Address, in.Body.Token)
			default:
				return r.sites.Exchange(ctx, site, in.Body.JWT)
			}
		})

	// The page of a site that is switched off still loads, so that it can say so.
	r.Raw(http.MethodGet, "/embed/{site}", "The bubble's page, which only the site's origins may frame", func(w http.ResponseWriter, request *http.Request) error {
		site, err := r.sites.Find(request.Context(), sites.Partner, request.PathValue("site"))
		if err != nil {
			return err
		}
		web.AllowFraming(w, append(site.Origins, "'self'")...)
		return web.ServeFile(w, request, "bubble.html")
	})
}
