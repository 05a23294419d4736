// Package accountsapi is the routes for signing in, sessions, members, invitations and API keys.
package accountsapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes. provider is nil on a server without OpenID Connect.
func Mount(r *api.Router, service *accounts.Service, provider *accounts.OIDC) {
	routeSignIn(r, service, provider)
	routeOIDC(r, provider)
	routeSession(r, service)
	routeWorkspace(r, service)
	routeMembers(r, service)
	routeInvitations(r, service)
	routeKeys(r, service)
	routeMCPSecrets(r, service)
}

func actor(ctx context.Context) accounts.Actor {
	caller := api.SignedIn(ctx)
	return accounts.Actor{Learner: caller.Learner, Token: caller.Token, Expires: caller.Expires, Address: caller.Address}
}

type byCode struct {
	Code string `query:"code" required:"true"`
}

func routeSignIn(r *api.Router, service *accounts.Service, provider *accounts.OIDC) {
	type oidcMethod struct {
		Label string `json:"label" doc:"Completes \"Sign in with\"."`
		URL   string `json:"url" doc:"Where to send the browser. Add ?invite=CODE to accept an invitation."`
	}
	type signInMethods struct {
		Setup    bool        `json:"setup" doc:"The server still waits for its set-up link to be used."`
		Password bool        `json:"password"`
		OIDC     *oidcMethod `json:"oidc,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/auth/methods", "List the ways to sign in",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (out signInMethods, err error) {
			if out.Password = true; provider != nil {
				out.OIDC = &oidcMethod{Label: provider.Label, URL: provider.PublicURL + startPath}
			}
			out.Setup, err = service.NeedsSetup(ctx)
			return out, err
		})

	type setupChoices struct {
		Workspaces []string `json:"workspaces" doc:"Those that the configuration declares."`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/auth/setup", "Check a set-up code",
		func(ctx context.Context, _ auth.Learner, in *byCode) (out setupChoices, err error) {
			out.Workspaces, err = service.SetupChoices(ctx, in.Code)
			return out, err
		})

	api.Route(r, http.StatusOK, http.MethodPost, "/v1/auth/setup", "Make the operator's account with the set-up code",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.SetupRequest]) (accounts.SessionToken, error) {
			return service.SetUp(ctx, in.Body)
		})

	api.Route(r, http.StatusOK, http.MethodPost, "/v1/auth/sign-in", "Sign in with a password",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.PasswordSignIn]) (accounts.SessionToken, error) {
			return service.SignIn(ctx, actor(ctx).Address, in.Body)
		})

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/auth/invitation", "Describe an invitation or a password reset",
		func(ctx context.Context, _ auth.Learner, in *byCode) (accounts.InvitationPreview, error) {
			return service.Preview(ctx, in.Code)
		})

	api.Route(r, http.StatusOK, http.MethodPost, "/v1/auth/accept-invitation", "Use an invitation or a password reset, and sign in",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.Acceptance]) (accounts.SessionToken, error) {
			return service.Accept(ctx, actor(ctx).Address, in.Body)
		})
}
