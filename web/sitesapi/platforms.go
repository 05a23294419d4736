package sitesapi

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-jose/go-jose/v4"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/lti"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/web/api"
)

type toolAddresses struct {
	LoginURL        string `json:"login_url" doc:"The OpenID Connect initiation address."`
	LaunchURL       string `json:"launch_url" doc:"Both the redirect address and the target link."`
	JWKSURL         string `json:"jwks_url"`
	CanvasConfigURL string `json:"canvas_config_url" doc:"All of these, as Canvas reads them."`
}

func addresses(ctx context.Context, platform string) toolAddresses {
	base := api.SignedIn(ctx).BaseURL + "/lti/"
	return toolAddresses{LoginURL: base + platform + "/login", LaunchURL: base + platform + "/launch",
		JWKSURL: base + "jwks", CanvasConfigURL: base + platform + "/canvas.json"}
}

type ltiPlatform struct {
	lti.Platform
	Tool toolAddresses `json:"tool" doc:"What to enter in the platform."`
}

func (r routes) routePlatforms() {
	const path = api.AdminPrefix + "lti-platforms"

	type platformList struct {
		Platforms []ltiPlatform `json:"platforms"`
	}
	api.Route(r.Router, http.StatusOK, http.MethodGet, path, "List the course platforms",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (platformList, error) {
			all, err := r.lti.List(ctx, admin.Workspace)
			out := platformList{Platforms: make([]ltiPlatform, len(all))}
			for i, p := range all {
				out.Platforms[i] = ltiPlatform{p, addresses(ctx, p.ID)}
			}
			return out, err
		})

	api.Route(r.Router, http.StatusCreated, http.MethodPost, path, "Register a course platform",
		func(ctx context.Context, admin auth.Learner, in *api.Body[lti.PlatformSettings]) (ltiPlatform, error) {
			p, err := r.lti.Put(ctx, admin, "", in.Body)
			return ltiPlatform{p, addresses(ctx, p.ID)}, err
		})

	api.Route(r.Router, http.StatusOK, http.MethodGet, path+"/{id}", "Get a course platform",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (ltiPlatform, error) {
			p, err := r.lti.Get(ctx, admin.Workspace, in.ID)
			return ltiPlatform{p, addresses(ctx, p.ID)}, err
		})

	type platformChange struct {
		ID   string `path:"id"`
		Body lti.PlatformSettings
	}
	api.Route(r.Router, http.StatusOK, http.MethodPut, path+"/{id}", "Change a course platform, or switch it on or off",
		func(ctx context.Context, admin auth.Learner, in *platformChange) (ltiPlatform, error) {
			p, err := r.lti.Put(ctx, admin, in.ID, in.Body)
			return ltiPlatform{p, addresses(ctx, p.ID)}, err
		})

	api.Route(r.Router, http.StatusNoContent, http.MethodDelete, path+"/{id}", "Delete a course platform, and end its tokens and conversations",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, r.sites.Delete(ctx, admin, sites.Platform, in.ID)
		})

	type object = map[string]any
	type toolKeys struct {
		Keys []any `json:"keys"`
	}
	api.Route(r.Router, http.StatusOK, http.MethodGet, "/lti/jwks", "The tool's public keys",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (out toolKeys, err error) {
			var set jose.JSONWebKeySet
			set, err = r.lti.PublicKeys(ctx)
			for _, key := range set.Keys {
				out.Keys = append(out.Keys, key)
			}
			return out, err
		})

	api.Route(r.Router, http.StatusOK, http.MethodGet, "/lti/{id}/canvas.json", "The configuration of a Canvas developer key",
		func(ctx context.Context, _ auth.Learner, in *api.ByID) (object, error) {
			site, err := r.sites.Find(ctx, sites.Platform, in.ID)
			if err != nil {
				return nil, err
			}
			privacy := "name_only" // Canvas need not send an address that would be dropped
			if site.TrustEmail {
				privacy = "public"
			}
			tool := addresses(ctx, in.ID)
			launch, err := url.Parse(tool.LaunchURL)
			if err != nil {
				return nil, err
			}
			var placements []object
			for _, name := range []string{"course_navigation", "link_selection"} {
				placements = append(placements, object{"placement": name, "message_type": "LtiResourceLinkRequest", "target_link_uri": tool.LaunchURL})
			}
			return object{
				"title": "Sayso", "description": "A voice and text assistant that asks before it acts.",
				"oidc_initiation_url": tool.LoginURL, "target_link_uri": tool.LaunchURL, "public_jwk_url": tool.JWKSURL, "scopes": []string{},
				"extensions": []object{{"platform": "canvas.instructure.com", "domain": launch.Host, "privacy_level": privacy,
					"settings": object{"text": "Sayso", "placements": placements}}},
			}, nil
		})
}
