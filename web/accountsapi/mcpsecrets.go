package accountsapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/web/api"
)

func routeMCPSecrets(r *api.Router, service *accounts.Service) {
	type createdMCPSecret struct {
		accounts.MCPSecret
		Secret string `json:"secret" doc:"The bearer token. Shown only now."`
		URL    string `json:"url" doc:"The only address that takes it."`
	}
	api.Route(r, http.StatusCreated, http.MethodPost, "/v1/mcp-secrets", "Make a secret with which an MCP client acts as you",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.MCPSecretRequest]) (out createdMCPSecret, err error) {
			out.MCPSecret, out.Secret, err = service.CreateMCPSecret(ctx, actor(ctx), in.Body)
			out.URL = api.SignedIn(ctx).BaseURL + api.MCPPath
			return out, err
		})

	type mcpSecretList struct {
		Secrets []accounts.MCPSecret `json:"secrets"`
		Next    string               `json:"next,omitempty"`
	}
	listAndRevoke := func(path string, whose accounts.Whose, which string) {
		api.Route(r, http.StatusOK, http.MethodGet, path, "List "+which+" MCP secrets, newest first",
			func(ctx context.Context, _ auth.Learner, in *api.Paging) (out mcpSecretList, err error) {
				out.Secrets, out.Next, err = api.ListPage(*in, func(s accounts.MCPSecret) string { return s.ID },
					func(page store.Page) ([]accounts.MCPSecret, error) {
						return service.MCPSecrets(ctx, actor(ctx), whose, page)
					})
				return out, err
			})
		api.Route(r, http.StatusNoContent, http.MethodDelete, path+"/{id}", "Revoke one of "+which+" MCP secrets",
			func(ctx context.Context, _ auth.Learner, in *api.ByID) (api.None, error) {
				return api.None{}, service.RevokeMCPSecret(ctx, actor(ctx), whose, in.ID)
			})
	}
	listAndRevoke("/v1/mcp-secrets", accounts.Own, "your")
	listAndRevoke("/v1/admin/mcp-secrets", accounts.Everyones, "the workspace's")
}
