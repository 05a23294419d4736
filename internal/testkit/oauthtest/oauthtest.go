// Package oauthtest is a strict authorization server for tests, together with the
// guard of the one resource that it protects. It consents at once.
package oauthtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
)

// Lifetime is that of an access token.
const Lifetime = time.Hour

// Server serves the resource at /mcp, and OAuth beside it. Set its fields before use.
type Server struct {
	// Clients maps ids to secrets. Registration adds to it.
	Clients map[string]string
	// Scopes maps a tool to the scope that it needs beyond "read".
	Scopes map[string]string
	// WrongClient is the error code for a wrong secret, if not invalid_client.
	WrongClient string
	// Edit changes a metadata document before it is served.
	Edit func(document map[string]any)

	resource   http.Handler
	mu         sync.Mutex
	issued     map[string]grant    // by code, access token or refresh token
	registered map[string][]string // the scopes that each client which registered itself may have
	secrets    []string
	refreshes  int
	down       bool
}

type grant struct {
	account string
	request url.Values // of the authorization
	expires time.Time
}

// New protects resource.
func New(resource http.Handler) *Server {
	return &Server{resource: resource, Clients: map[string]string{}, issued: map[string]grant{}, registered: map[string][]string{}}
}

// Secrets returns every code, token and client secret made so far.
func (s *Server) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// Refreshes counts the attempts to refresh.
func (s *Server) Refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refreshes
}

// Live counts the access and refresh tokens that an account holds.
func (s *Server) Live(account string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.issued {
		if g.account == account {
			n++
		}
	}
	return n
}

// Revoke ends everything of a kind: "access" or "refresh".
func (s *Server) Revoke(kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.issued, func(token string, _ grant) bool { return strings.HasPrefix(token, kind) })
}

// SetDown makes the token endpoint fail, or work again.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// ServeHTTP passes an authorised request on with its account in the Account header.
// The account is the "account" parameter that the browser added when authorising.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	root := "http://" + r.Host
	if r.URL.Path == "/mcp" {
		s.protect(w, r, root)
		return
	}
	s.mu.Lock()
	status, document := s.answer(w, r, root)
	s.mu.Unlock()
	if s.Edit != nil && r.Method == http.MethodGet && document != nil {
		s.Edit(document)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document)
}

func (s *Server) protect(w http.ResponseWriter, r *http.Request, root string) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.mu.Lock()
	g := s.issued[token]
	s.mu.Unlock()
	needed := cmp.Or(s.Scopes[mcptest.Peek(r).Params.Name], "read")
	switch {
	case !strings.HasPrefix(token, "access") || !time.Now().Before(g.expires):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/resource", scope="read"`, root))
		w.WriteHeader(http.StatusUnauthorized)
	case !slices.Contains(strings.Fields(g.request.Get("scope")), needed):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, needed))
		w.WriteHeader(http.StatusForbidden)
	default:
		r.Header.Set("Account", g.account)
		s.resource.ServeHTTP(w, r)
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, root string) (int, map[string]any) {
	switch r.URL.Path {
	case "/resource":
		return http.StatusOK, map[string]any{"resource": root + "/mcp", "authorization_servers": []string{root}}
	case "/.well-known/oauth-authorization-server":
		return http.StatusOK, map[string]any{"issuer": root, "authorization_endpoint": root + "/authorize", "token_endpoint": root + "/token",
			"registration_endpoint": root + "/register", "revocation_endpoint": root + "/revoke", "scopes_supported": []string{"offline_access"},
			"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true}
	case "/register":
		return s.register(r)
	case "/revoke":
		if id, secret, _ := r.BasicAuth(); secret == "" || s.Clients[id] != secret {
			return http.StatusUnauthorized, nil
		}
		revoked := s.issued[r.FormValue("token")].request.Get("state")
		maps.DeleteFunc(s.issued, func(_ string, g grant) bool { return g.request.Get("state") == revoked })
		return http.StatusOK, nil
	case "/authorize":
		q := r.URL.Query()
		if s.Clients[q.Get("client_id")] == "" || q.Get("code_challenge_method") != "S256" || q.Get("resource") != root+"/mcp" {
			return http.StatusBadRequest, nil
		}
		allowed, limited := s.registered[q.Get("client_id")]
		if limited && slices.ContainsFunc(strings.Fields(q.Get("scope")), func(scope string) bool { return !slices.Contains(allowed, scope) }) {
			return http.StatusBadRequest, map[string]any{"error": "invalid_scope"}
		}
		back := url.Values{"code": {s.issue("code", grant{account: q.Get("account"), request: q})}, "state": q["state"], "iss": {root}}
		w.Header().Set("Location", q.Get("redirect_uri")+"?"+back.Encode())
		return http.StatusFound, nil
	case "/token":
		return s.token(r)
	}
	return http.StatusNotFound, nil
}

func (s *Server) register(r *http.Request) (int, map[string]any) {
	var client struct {
		Scope     string
		Kind      string   `json:"application_type"`
		Redirects []string `json:"redirect_uris"`
	}
	if json.NewDecoder(r.Body).Decode(&client) != nil || len(client.Redirects) == 0 || client.Kind == "" ||
		client.Kind != "native" && strings.HasPrefix(client.Redirects[0], "http://127.0.0.1") {
		return http.StatusBadRequest, map[string]any{"error": "invalid_client_metadata"}
	}
	id := rand.Text()
	s.Clients[id], s.registered[id] = s.issue("client", grant{}), strings.Fields(client.Scope)
	return http.StatusCreated, map[string]any{"client_id": id, "client_secret": s.Clients[id]}
}

// token takes each code and refresh token once. Its refusals echo what it was sent.
func (s *Server) token(r *http.Request) (int, map[string]any) {
	id, secret, _ := r.BasicAuth()
	refresh := r.FormValue("grant_type") == "refresh_token"
	presented := r.FormValue("code")
	if refresh {
		presented = r.FormValue("refresh_token")
		s.refreshes++
	}
	refuse := func(status int, code string) (int, map[string]any) {
		return status, map[string]any{"error": code, "error_description": presented + " " + secret}
	}
	g, known := s.issued[presented]
	switch {
	case s.down:
		return refuse(http.StatusServiceUnavailable, presented)
	case secret == "" || s.Clients[id] != secret:
		return refuse(http.StatusUnauthorized, cmp.Or(s.WrongClient, "invalid_client"))
	case !known || g.request.Get("client_id") != id || g.request.Get("resource") != r.FormValue("resource"),
		!refresh && (g.request.Get("redirect_uri") != r.FormValue("redirect_uri") || g.request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))):
		return refuse(http.StatusBadRequest, "invalid_grant")
	}
	delete(s.issued, presented)
	g.expires = time.Now().Add(Lifetime)
	tokens := map[string]any{"token_type": "Bearer", "access_token": s.issue("access", g), "expires_in": int(Lifetime.Seconds())}
	if strings.Contains(g.request.Get("scope"), "offline_access") && g.request.Get("prompt") == "consent" { // OpenID Connect's rule
		tokens["refresh_token"] = s.issue("refresh", g)
	}
	return http.StatusOK, tokens
}

func (s *Server) issue(kind string, g grant) string {
	secret := kind + rand.Text()
	s.issued[secret], s.secrets = g, append(s.secrets, secret)
	return secret
}
