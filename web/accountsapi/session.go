package accountsapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/web/api"
)

func routeSession(r *api.Router, service *accounts.Service) {
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/session", "Describe the account and its workspaces",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (accounts.SessionInfo, error) {
			return service.Describe(ctx, actor(ctx))
		})

	api.Route(r, http.StatusNoContent, http.MethodPost, "/v1/session/sign-out", "End this session, in every workspace",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (api.None, error) {
			return api.None{}, service.SignOut(ctx, actor(ctx))
		})

	type workspaceChoice struct {
		Workspace string `json:"workspace" minLength:"1"`
	}
	api.Route(r, http.StatusOK, http.MethodPost, "/v1/session/switch", "Get a token for another of the account's workspaces",
		func(ctx context.Context, _ auth.Learner, in *api.Body[workspaceChoice]) (accounts.SessionToken, error) {
			return service.Switch(ctx, actor(ctx), in.Body.Workspace)
		})

	api.Route(r, http.StatusNoContent, http.MethodPost, "/v1/session/password", "Change the password, and end the account's other sessions",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.PasswordChange]) (api.None, error) {
			return api.None{}, service.ChangePassword(ctx, actor(ctx), in.Body)
		})

	api.Route(r, http.StatusNoContent, http.MethodPost, "/v1/session/leave", "Leave this workspace; 409 for its last owner",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (api.None, error) {
			return api.None{}, service.Leave(ctx, actor(ctx))
		})

	type sessionList struct {
		Sessions []accounts.AccountSession `json:"sessions"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/sessions", "List the account's sessions, newest first",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (out sessionList, err error) {
			out.Sessions, err = service.Sessions(ctx, actor(ctx))
			return out, err
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/sessions/{id}", "End one of the account's sessions",
		func(ctx context.Context, _ auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.RevokeSession(ctx, actor(ctx), in.ID)
		})
}
