package accountsapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/web/api"
)

func routeWorkspace(r *api.Router, service *accounts.Service) {
	type workspaceRequest struct {
		Name  string `json:"name" doc:"It never changes."`
		Title string `json:"title,omitempty"`
	}
	api.Route(r, http.StatusCreated, http.MethodPost, "/v1/workspaces", "Create a workspace, as an operator, and get a token for it",
		func(ctx context.Context, _ auth.Learner, in *api.Body[workspaceRequest]) (accounts.SessionToken, error) {
			return service.CreateWorkspace(ctx, actor(ctx), in.Body.Name, in.Body.Title)
		})

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/workspace", "Describe the workspace",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (accounts.WorkspaceInfo, error) {
			return service.Workspace(ctx, admin.Workspace)
		})

	type workspaceTitle struct {
		Title string `json:"title"`
	}
	api.Route(r, http.StatusOK, http.MethodPut, "/v1/admin/workspace", "Change the workspace's title",
		func(ctx context.Context, _ auth.Learner, in *api.Body[workspaceTitle]) (accounts.WorkspaceInfo, error) {
			return service.Retitle(ctx, actor(ctx), in.Body.Title)
		})
}

func routeMembers(r *api.Router, service *accounts.Service) {
	type membersRequest struct {
		api.Paging
		Email string `query:"email" doc:"Only the member with this address."`
	}
	type memberList struct {
		Members []accounts.Member `json:"members"`
		Next    string            `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/members", "List the workspace's members",
		func(ctx context.Context, admin auth.Learner, in *membersRequest) (out memberList, err error) {
			out.Members, out.Next, err = api.ListPage(in.Paging, func(m accounts.Member) string { return m.Position },
				func(page store.Page) ([]accounts.Member, error) {
					return service.Members(ctx, admin.Workspace, in.Email, page)
				})
			return out, err
		})

	type memberRoleRequest struct {
		ID   string `path:"id"`
		Body struct {
			Role auth.Role `json:"role" enum:"owner,admin,learner"`
		}
	}
	api.Route(r, http.StatusOK, http.MethodPut, "/v1/admin/members/{id}", "Change a member's role; 409 for the last owner",
		func(ctx context.Context, _ auth.Learner, in *memberRoleRequest) (accounts.Member, error) {
			return service.SetRole(ctx, actor(ctx), in.ID, in.Body.Role)
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/admin/members/{id}", "Remove a member; 409 for the last owner",
		func(ctx context.Context, _ auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.Remove(ctx, actor(ctx), in.ID)
		})
}

func routeInvitations(r *api.Router, service *accounts.Service) {
	type invitationList struct {
		Invitations []accounts.Invitation `json:"invitations"`
		Next        string                `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/invitations", "List the open invitations, newest first",
		func(ctx context.Context, admin auth.Learner, in *api.Paging) (out invitationList, err error) {
			out.Invitations, out.Next, err = api.ListPage(*in, func(i accounts.Invitation) string { return i.ID },
				func(page store.Page) ([]accounts.Invitation, error) {
					return service.Invitations(ctx, admin.Workspace, page)
				})
			return out, err
		})

	type createdInvitation struct {
		accounts.Invitation
		Code string `json:"code" doc:"Shown only now."`
		URL  string `json:"url" doc:"The link to pass on. Shown only now."`
	}
	api.Route(r, http.StatusCreated, http.MethodPost, "/v1/admin/invitations", "Make an invitation's link; no mail is sent",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.InvitationRequest]) (out createdInvitation, err error) {
			out.Invitation, out.Code, err = service.Invite(ctx, actor(ctx), in.Body)
			out.URL = accounts.InvitationURL(api.SignedIn(ctx).BaseURL, out.Code)
			return out, err
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/admin/invitations/{id}", "Revoke an invitation",
		func(ctx context.Context, _ auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.RevokeInvitation(ctx, actor(ctx), in.ID)
		})
}

func routeKeys(r *api.Router, service *accounts.Service) {
	type apiKeyList struct {
		Keys []accounts.APIKey `json:"api_keys"`
		Next string            `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/api-keys", "List the workspace's API keys, newest first",
		func(ctx context.Context, admin auth.Learner, in *api.Paging) (out apiKeyList, err error) {
			out.Keys, out.Next, err = api.ListPage(*in, func(k accounts.APIKey) string { return k.ID },
				func(page store.Page) ([]accounts.APIKey, error) { return service.Keys(ctx, admin.Workspace, page) })
			return out, err
		})

	type createdAPIKey struct {
		accounts.APIKey
		Key string `json:"key" doc:"The bearer token. Shown only now."`
	}
	api.Route(r, http.StatusCreated, http.MethodPost, "/v1/admin/api-keys", "Make an API key",
		func(ctx context.Context, _ auth.Learner, in *api.Body[accounts.APIKeyRequest]) (out createdAPIKey, err error) {
			out.APIKey, out.Key, err = service.CreateKey(ctx, actor(ctx), in.Body)
			return out, err
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/admin/api-keys/{id}", "Revoke an API key",
		func(ctx context.Context, _ auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.RevokeKey(ctx, actor(ctx), in.ID)
		})
}
