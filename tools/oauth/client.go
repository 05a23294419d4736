package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/sayso-voice/sayso/internal/store"
)

const authNone, authBasic, authPost = "none", "client_secret_basic", "client_secret_post"

// client is who Sayso is to one authorization server, in the words of RFC 7591.
type client struct {
	ID        string `json:"client_id"`
	Secret    string `json:"client_secret"`
	Method    string `json:"token_endpoint_auth_method"`
	ExpiresAt int64  `json:"client_secret_expires_at"`
	// Asked is the scopes that it was registered with, whatever the server made of them.
	Asked []string `json:"sayso_asked,omitempty"`
}

// serves reports whether a registration will do for a flow that asks for scopes.
func (c client) serves(scopes []string) bool {
	return (c.ExpiresAt == 0 || time.Now().Add(FlowLifetime).Unix() < c.ExpiresAt) && !reachesBeyond(scopes, c.Asked)
}

func reachesBeyond(scopes, held []string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(held, scope) })
}

// style is never left for the library to detect, which it does by sending a code twice.
func (c client) style() oauth2.AuthStyle {
	if c.Secret == "" || c.Method == authPost {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleInHeader
}

// ClientMetadata describes Sayso to an authorization server.
type ClientMetadata struct {
	ID            string   `json:"client_id,omitempty"`
	Name          string   `json:"client_name"`
	RedirectURLs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	Method        string   `json:"token_endpoint_auth_method"`
}

// registration is what RFC 7591 is sent. Some servers grant no scope that it does not name.
type registration struct {
	ClientMetadata
	Kind  string `json:"application_type"`
	Scope string `json:"scope,omitempty"`
}

// kind is what OpenID Connect calls the application. Only a native one may redirect to loopback.
func (h Home) kind() string {
	if back, err := url.Parse(h.RedirectURL); err == nil && (back.Hostname() == "localhost" || net.ParseIP(back.Hostname()).IsLoopback()) {
		return "native"
	}
	return "web"
}

// Home is how authorization servers and browsers reach Sayso.
type Home struct {
	RedirectURL string
	// MetadataURL serves Metadata. It is empty unless the world can fetch it over https.
	MetadataURL string
}

// Metadata is the document behind a client id that is a URL.
func (h Home) Metadata() ClientMetadata {
	return ClientMetadata{ID: h.MetadataURL, Name: "Sayso", RedirectURLs: []string{h.RedirectURL},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, Method: authNone}
}

// method picks the first of choices that the issuer takes. RFC 8414's default is Basic.
func (m issuerMetadata) method(choices ...string) string {
	if i := slices.IndexFunc(choices, func(choice string) bool { return slices.Contains(m.AuthMethods, choice) }); i >= 0 {
		return choices[i]
	}
	return authBasic
}

func clientContext(server Server) string {
	return "oauth-client:" + server.key() + ":" + server.Workspace
}

// clientFor returns the admin's client, or else a URL as id, or else a registration, which is kept.
func (s *Service) clientFor(ctx context.Context, server Server, issuer issuerMetadata, home Home, scopes []string) (c client, err error) {
	type row struct{ issuer, redirectURL, sealed string }
	known, err := store.First(store.All(ctx, s.DB, func(r *row) []any { return []any{&r.issuer, &r.redirectURL, &r.sealed} },
		`SELECT issuer, redirect_url, sealed FROM oauth_clients WHERE workspace = $1 AND server = $2`, server.Workspace, server.key()))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return c, err
	}
	var kept client
	switch {
	case server.ClientID != "" && known.issuer != "" && known.issuer != issuer.Issuer:
		return c, unusable("the server now names another authorization server, so the client's secret is withheld; register a client there and enter its id")
	case server.ClientID != "":
		c = client{ID: server.ClientID, Secret: server.ClientSecret, Method: issuer.method(authBasic, authPost)}
	case issuer.TakesURLClients && home.MetadataURL != "":
		return client{ID: home.MetadataURL}, nil
	case known.issuer == issuer.Issuer && known.redirectURL == home.RedirectURL && s.unseal(clientContext(server), known.sealed, &c) == nil && c.serves(scopes):
		return c, nil
	default:
		if c, err = s.register(ctx, issuer, home, scopes); err != nil {
			return c, err
		}
		kept = c
	}
	return c, s.exec(ctx, `INSERT INTO oauth_clients (workspace, server, issuer, redirect_url, sealed) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (workspace, server) DO UPDATE SET issuer = $3, redirect_url = $4, sealed = $5`,
		server.Workspace, server.key(), issuer.Issuer, home.RedirectURL, s.seal(clientContext(server), kept))
}

func (s *Service) register(ctx context.Context, issuer issuerMetadata, home Home, scopes []string) (c client, err error) {
	const advice = "register one with the redirect URL %s and enter its id"
	if issuer.Registration == "" {
		return c, unusable("the authorization server does not register clients by itself; "+advice, home.RedirectURL)
	}
	request := registration{ClientMetadata: home.Metadata(), Kind: home.kind(), Scope: strings.Join(scopes, " ")}
	request.ID, request.Method = "", issuer.method(authBasic, authPost, authNone)
	body, _ := json.Marshal(request)
	if err := s.fetch(ctx, issuer.Registration, bytes.NewReader(body), &c); err != nil || c.ID == "" {
		return c, unusable("the server may not use OAuth, for no client could be registered (%s); if it does, "+advice, describe(err), home.RedirectURL)
	}
	if c.Asked, c.Method = scopes, cmp.Or(c.Method, request.Method); c.Method == authNone {
		c.Secret = ""
	}
	return c, nil
}

// forgetClient drops a registration that the authorization server no longer knows.
func (s *Service) forgetClient(ctx context.Context, workspace, server string) error {
	return s.exec(ctx, `UPDATE oauth_clients SET sealed = '' WHERE workspace = $1 AND server = $2`, workspace, server)
}
