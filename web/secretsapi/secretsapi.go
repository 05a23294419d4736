// Package secretsapi is the routes for credentials, the signing secret and OAuth connections.
package secretsapi

import (
	"context"
	"net/http"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/identity"
	"github.com/sayso-voice/sayso/tools/outbound"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes. verify checks, when an OAuth flow ends, the sign-in that began it.
func Mount(r *api.Router, service *outbound.Service, verify auth.Verifier) {
	routeCredentials(r, service.Credentials)
	routeSigning(r, service.Signing)
	routeConnections(r, service, verify)
}

// signedIn keeps anonymous visitors from a route.
func signedIn[In, Out any](handle func(context.Context, auth.Learner, *In) (Out, error)) func(context.Context, auth.Learner, *In) (Out, error) {
	return func(ctx context.Context, learner auth.Learner, in *In) (none Out, _ error) {
		if learner.Role == auth.RoleAnonymous {
			return none, fault.New(fault.Forbidden, "an anonymous visitor cannot keep credentials or connections")
		}
		return handle(ctx, learner, in)
	}
}

func routeCredentials(r *api.Router, store *credentials.Store) {
	type credentialList struct {
		Credentials []credentials.Credential `json:"credentials"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/credentials", "List your personal credentials, and as an admin the shared ones",
		signedIn(func(ctx context.Context, learner auth.Learner, _ *api.None) (out credentialList, err error) {
			out.Credentials, err = store.List(ctx, learner)
			return out, err
		}))

	type newCredential struct {
		Name   string   `json:"name" doc:"A header refers to it as ${credential:name}."`
		Value  string   `json:"value" writeOnly:"true" doc:"It is never shown again."`
		Hosts  []string `json:"hosts,omitempty" doc:"Host names, or URLs to take them from. It is sent nowhere else."`
		Shared bool     `json:"shared,omitempty" doc:"For admins only."`
	}
	api.Route(r, http.StatusCreated, http.MethodPost, "/v1/credentials", "Store a credential",
		signedIn(func(ctx context.Context, learner auth.Learner, in *api.Body[newCredential]) (credentials.Credential, error) {
			return store.Create(ctx, learner, in.Body.Name, in.Body.Value, in.Body.Hosts, in.Body.Shared)
		}))

	type credentialRotation struct {
		ID   string `path:"id"`
		Body struct {
			Value string   `json:"value" writeOnly:"true"`
			Hosts []string `json:"hosts,omitempty" doc:"Where the new value may go. Needed if someone else entered the last one."`
		}
	}
	api.Route(r, http.StatusOK, http.MethodPost, "/v1/credentials/{id}/rotate", "Replace a credential's value, and become its owner",
		signedIn(func(ctx context.Context, learner auth.Learner, in *credentialRotation) (credentials.Credential, error) {
			return store.Rotate(ctx, learner, in.ID, in.Body.Value, in.Body.Hosts)
		}))

	type credentialHosts struct {
		ID   string `path:"id"`
		Body struct {
			Hosts []string `json:"hosts"`
		}
	}
	api.Route(r, http.StatusOK, http.MethodPut, "/v1/credentials/{id}/hosts", "Set where a credential may be sent; only its owner may add a host",
		signedIn(func(ctx context.Context, learner auth.Learner, in *credentialHosts) (credentials.Credential, error) {
			return store.SetHosts(ctx, learner, in.ID, in.Body.Hosts)
		}))

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/credentials/{id}", "Delete a credential; 409 while a connector uses it",
		signedIn(func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, store.Delete(ctx, learner, in.ID)
		}))
}

func routeSigning(r *api.Router, secrets identity.Secrets) {
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/signing-secret", "Describe the secret that signs learners' identities",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (identity.SigningSecret, error) {
			return secrets.Get(ctx, admin.Workspace)
		})

	api.Route(r, http.StatusOK, http.MethodPost, "/v1/admin/signing-secret/reveal", "Get the signing secret, which is audited",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (identity.SigningSecret, error) {
			return secrets.Reveal(ctx, admin)
		})

	type signingRegeneration struct {
		OverlapSeconds int `json:"overlap_seconds,omitempty" minimum:"0" maximum:"2592000" doc:"How long the old secret also signs. 0 cuts over at once."`
	}
	api.Route(r, http.StatusOK, http.MethodPost, "/v1/admin/signing-secret/regenerate", "Make a new signing secret",
		func(ctx context.Context, admin auth.Learner, in *api.Body[signingRegeneration]) (identity.SigningSecret, error) {
			return secrets.Regenerate(ctx, admin, time.Duration(in.Body.OverlapSeconds)*time.Second)
		})
}
