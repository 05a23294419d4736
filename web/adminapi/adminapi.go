// Package adminapi is the routes for connectors and assistants.
package adminapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes.
func Mount(r *api.Router, s *workspaces.Service) {
	mountConnectors(r, s)
	mountAssistants(r, s)
}

// change is a request with a body, about one record.
type change[T any] struct {
	ID   string `path:"id"`
	Body T
}

func mountConnectors(r *api.Router, s *workspaces.Service) {
	const all, one = "/v1/admin/connectors", "/v1/admin/connectors/{id}"

	type connectorList struct {
		Connectors []workspaces.ConnectorView `json:"connectors"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, all, "List the connectors by name, with their health",
		func(_ context.Context, admin auth.Learner, _ *api.None) (connectorList, error) {
			return connectorList{s.Connectors(admin)}, nil
		})

	api.Route(r, http.StatusOK, http.MethodPost, "/v1/admin/connector-tests", "Test a connection and list its tools; a failed test is also 200",
		func(ctx context.Context, admin auth.Learner, in *api.Body[workspaces.ConnectorTestForm]) (workspaces.ConnectorTest, error) {
			return s.Test(ctx, admin, in.Body)
		})

	api.Route(r, http.StatusCreated, http.MethodPost, all, "Add a connector; 409 until a test has passed for its URL, transport and headers",
		func(ctx context.Context, admin auth.Learner, in *api.Body[workspaces.ConnectorForm]) (workspaces.ConnectorView, error) {
			return s.SaveConnector(ctx, admin, "", in.Body)
		})

	api.Route(r, http.StatusOK, http.MethodGet, one, "Get a connector",
		func(_ context.Context, admin auth.Learner, in *api.ByID) (workspaces.ConnectorView, error) {
			return s.Connector(admin, in.ID)
		})

	api.Route(r, http.StatusOK, http.MethodPut, one, "Replace a connector; a new URL, transport or headers must have passed a test",
		func(ctx context.Context, admin auth.Learner, in *change[workspaces.ConnectorForm]) (workspaces.ConnectorView, error) {
			return s.SaveConnector(ctx, admin, in.ID, in.Body)
		})

	type removal struct {
		ID      string `path:"id"`
		Confirm string `query:"confirm" doc:"The connector's name."`
	}
	api.Route(r, http.StatusNoContent, http.MethodDelete, one, "Remove a connector, detach it everywhere and end its grants",
		func(ctx context.Context, admin auth.Learner, in *removal) (api.None, error) {
			return api.None{}, s.RemoveConnector(ctx, admin, in.ID, in.Confirm)
		})

	api.Route(r, http.StatusOK, http.MethodGet, one+"/uses", "List what uses a connector",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (workspaces.ConnectorUses, error) {
			return s.Uses(ctx, admin, in.ID)
		})

	type connectorSwitch struct {
		Enabled bool `json:"enabled"`
	}
	api.Route(r, http.StatusOK, http.MethodPut, one+"/enabled", "Switch a connector on or off, in live calls too",
		func(ctx context.Context, admin auth.Learner, in *change[connectorSwitch]) (workspaces.ConnectorView, error) {
			return s.SwitchConnector(ctx, admin, in.ID, in.Body.Enabled)
		})

	api.Route(r, http.StatusOK, http.MethodGet, one+"/tools", "List a connector's tools, with those that are new or changed flagged",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (workspaces.ConnectorTools, error) {
			return s.Tools(ctx, admin, in.ID)
		})

	type toolReview struct {
		Tools []workspaces.ToolVersion `json:"tools" minItems:"1"`
	}
	api.Route(r, http.StatusOK, http.MethodPost, one+"/review", "Accept these definitions; 409 if one has changed again",
		func(ctx context.Context, admin auth.Learner, in *change[toolReview]) (workspaces.ConnectorTools, error) {
			return s.Review(ctx, admin, in.ID, in.Body.Tools)
		})
}

func mountAssistants(r *api.Router, s *workspaces.Service) {
	const all, one = "/v1/admin/assistants", "/v1/admin/assistants/{id}"

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/providers", "List the voice providers and text models, and which are usable",
		func(context.Context, auth.Learner, *api.None) (workspaces.Providers, error) {
			return s.Providers(), nil
		})

	type assistantViewList struct {
		Assistants []workspaces.AssistantView `json:"assistants"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, all, "List the assistants with their settings",
		func(_ context.Context, admin auth.Learner, _ *api.None) (assistantViewList, error) {
			return assistantViewList{s.AssistantViews(admin)}, nil
		})

	api.Route(r, http.StatusCreated, http.MethodPost, all, "Add an assistant",
		func(ctx context.Context, admin auth.Learner, in *api.Body[workspaces.AssistantForm]) (workspaces.AssistantView, error) {
			return s.SaveAssistant(ctx, admin, "", in.Body)
		})

	api.Route(r, http.StatusOK, http.MethodGet, one, "Get an assistant's settings",
		func(_ context.Context, admin auth.Learner, in *api.ByID) (workspaces.AssistantView, error) {
			return s.AssistantView(admin, in.ID)
		})

	api.Route(r, http.StatusOK, http.MethodPut, one, "Replace an assistant",
		func(ctx context.Context, admin auth.Learner, in *change[workspaces.AssistantForm]) (workspaces.AssistantView, error) {
			return s.SaveAssistant(ctx, admin, in.ID, in.Body)
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, one, "Remove an assistant; its threads stay",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.RemoveAssistant(ctx, admin, in.ID)
		})
}
