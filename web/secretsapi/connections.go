package secretsapi

import (
	"context"
	"errors"
	"html/template"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/tools/oauth"
	"github.com/sayso-voice/sayso/tools/outbound"
	"github.com/sayso-voice/sayso/web/api"
)

const callbackPath, clientPath = "/v1/auth/oauth/callback", "/v1/auth/oauth/client"

func routeConnections(r *api.Router, service *outbound.Service, verify auth.Verifier) {
	type connectionList struct {
		Connections []outbound.Connection `json:"connections"`
		RedirectURL string                `json:"redirect_url" doc:"For a client that is registered by hand."`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/connections", "List the OAuth connectors, and whether you are connected",
		signedIn(func(ctx context.Context, learner auth.Learner, _ *api.None) (out connectionList, err error) {
			out.RedirectURL = home(ctx).RedirectURL
			out.Connections, err = service.Connections(ctx, learner)
			return out, err
		}))

	routeStart(r, service, "/v1/connections/{id}/start", "Begin to connect an account",
		func(_ context.Context, learner auth.Learner, in *api.ByID) (outbound.Target, error) {
			return service.Connectable(learner, in.ID)
		})

	type connectionDraft struct {
		ID        string            `json:"id,omitempty" doc:"A saved connector whose client secret to use, if its URL and client id are unchanged."`
		Name      string            `json:"name,omitempty" maxLength:"100"`
		URL       string            `json:"url"`
		Transport string            `json:"transport,omitempty" enum:"http,sse"`
		Headers   map[string]string `json:"headers,omitempty"`
		OAuth     struct {
			Mode         string   `json:"mode" enum:"shared,learner"`
			ClientID     string   `json:"client_id,omitempty"`
			ClientSecret string   `json:"client_secret,omitempty" writeOnly:"true"`
			Scopes       []string `json:"scopes,omitempty"`
		} `json:"oauth"`
	}
	routeStart(r, service, "/v1/admin/connections/start", "Begin to connect an account for a connector that is not saved yet",
		func(_ context.Context, admin auth.Learner, in *api.Body[connectionDraft]) (outbound.Target, error) {
			form, client := in.Body, in.Body.OAuth
			t := outbound.Target{Workspace: admin.Workspace, Name: pasted.Trim(form.Name), URL: pasted.Trim(form.URL), Transport: form.Transport, Headers: form.Headers, Owner: admin,
				OAuth: outbound.OAuth{Mode: client.Mode, ClientID: pasted.Trim(client.ClientID), ClientSecret: pasted.Trim(client.ClientSecret), Scopes: strings.Fields(strings.Join(client.Scopes, " "))}}
			if saved, err := service.Connectable(admin, form.ID); err == nil && t.OAuth.ClientSecret == "" && saved.URL == t.URL && saved.OAuth.ClientID == t.OAuth.ClientID {
				t.OAuth.ClientSecret = saved.OAuth.ClientSecret
			}
			return t, nil
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/connections/{id}", "Forget a connected account",
		signedIn(func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.Disconnect(ctx, learner, in.ID)
		}))

	api.Route(r, http.StatusOK, http.MethodGet, clientPath, "Describe Sayso to an authorization server; 404 without an https public_url",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (oauth.ClientMetadata, error) {
			if h := home(ctx); h.MetadataURL != "" {
				return h.Metadata(), nil
			}
			return oauth.ClientMetadata{}, fault.New(fault.NotFound, "the server has no https public_url")
		})

	r.Raw(http.MethodGet, callbackPath, "Where an authorization server sends the browser back to", func(w http.ResponseWriter, request *http.Request) error {
		ctx, query := request.Context(), request.URL.Query()
		spent := proofCookie(ctx, query.Get("state"), "") //nolint:gosec // proofCookie sets the attributes
		var proof string
		if cookie, err := request.Cookie(spent.Name); err == nil {
			proof, spent.MaxAge = cookie.Value, -1
			http.SetCookie(w, &spent)
		}
		status, problem := http.StatusOK, ""
		if err := service.Connected(ctx, query, proof, verify); err != nil {
			answer, _ := errors.AsType[huma.StatusError](r.Problem(err))
			status, problem = answer.GetStatus(), answer.Error()
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = outcomePage.Execute(w, problem) // the browser may have left
		return nil
	})
}

var outcomePage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
{{if .}}<title>Not connected</title><main><h1>Not connected</h1><p>The account was not connected: {{.}}.<p>Go back to Sayso and choose Connect again.</main>
{{else}}<title>Connected</title><main><h1>Connected</h1><p>You can close this tab and go back to Sayso.</main>{{end}}`))

// routeStart adds a route that answers with where to send the browser, and leaves the flow's proof in it.
func routeStart[In any](r *api.Router, service *outbound.Service, path, summary string, target func(context.Context, auth.Learner, *In) (outbound.Target, error)) {
	api.RouteWithHeaders(r, http.StatusOK, http.MethodPost, path, summary, signedIn(func(ctx context.Context, learner auth.Learner, in *In) (*connectionStart, error) {
		t, err := target(ctx, learner, in)
		if err != nil {
			return nil, err
		}
		started, err := service.Connect(ctx, t, learner, api.SignedIn(ctx).Token, home(ctx))
		out := &connectionStart{Cookie: proofCookie(ctx, started.State, started.Proof)}
		out.Body.URL = started.URL
		return out, err
	}))
}

type connectionStart struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   struct {
		URL string `json:"url" doc:"Open it in the browser that made this request."`
	}
}

// proofCookie is named after its flow, so that two can run at once. Over https, its
// prefix keeps a neighbouring host from planting one.
func proofCookie(ctx context.Context, state, proof string) http.Cookie {
	cookie := http.Cookie{Name: "sayso_oauth_" + state[:min(8, len(state))], Value: proof, Path: callbackPath, //nolint:gosec // Secure wherever there is https
		MaxAge: int(oauth.FlowLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if secure(ctx) {
		cookie.Name, cookie.Path, cookie.Secure = "__Host-"+cookie.Name, "/", true
	}
	return cookie
}

func secure(ctx context.Context) bool {
	return strings.HasPrefix(api.SignedIn(ctx).BaseURL, "https://")
}

func home(ctx context.Context) oauth.Home {
	base := api.SignedIn(ctx).BaseURL
	h := oauth.Home{RedirectURL: base + callbackPath}
	if secure(ctx) {
		h.MetadataURL = base + clientPath
	}
	return h
}
