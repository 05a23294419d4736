// Package oidctest is a small, strict OpenID Connect provider.
package oidctest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The one client that it knows.
const (
	ClientID     = "sayso"
	ClientSecret = "the-client-secret" //nolint:gosec // a test's
)

// Claims are those of an ID token or of user info.
type Claims = map[string]any

// Visit is how the provider answers the next sign-in.
type Visit struct {
	Token    Claims // laid over the usual claims
	UserInfo Claims
	WrongKey bool
	Error    string
	Issuer   string // the one that the redirect names, if not the provider
}

// Provider is an http.Handler whose issuer is http:// and its host.
type Provider struct {
	redirectURL string
	key         *ecdsa.PrivateKey

	mu    sync.Mutex
	visit Visit
	codes map[string]url.Values // each with the request that it answers
}

// New returns a provider that sends people back only to redirectURL.
func New(redirectURL string) *Provider {
	return &Provider{redirectURL: redirectURL, key: newKey(), codes: map[string]url.Values{}}
}

func newKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // never fails
	return key
}

// Expect sets how sign-ins are answered from now on.
func (p *Provider) Expect(visit Visit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.visit = visit
}

var encode = base64.RawURLEncoding.EncodeToString

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() //nolint:gosec // only the test can reach it
	status, body := p.answer(w.Header(), r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (p *Provider) answer(header http.Header, r *http.Request) (int, Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch issuer := "http://" + r.Host; r.Method + " " + r.URL.Path {
	case "GET /.well-known/openid-configuration":
		return http.StatusOK, Claims{"issuer": issuer, "authorization_endpoint": issuer + "/authorize", "token_endpoint": issuer + "/token",
			"jwks_uri": issuer + "/keys", "userinfo_endpoint": issuer + "/userinfo", "id_token_signing_alg_values_supported": []string{"ES256"}}
	case "GET /keys":
		point, _ := p.key.PublicKey.Bytes()
		return http.StatusOK, Claims{"keys": []Claims{{"kty": "EC", "crv": "P-256", "x": encode(point[1:33]), "y": encode(point[33:])}}}
	case "GET /authorize":
		return p.authorize(issuer, header, r.Form)
	case "POST /token":
		return p.token(issuer, r)
	case "GET /userinfo":
		if r.Header.Get("Authorization") == "Bearer access" {
			return http.StatusOK, p.visit.UserInfo
		}
	}
	return http.StatusBadRequest, Claims{"error": "invalid_request"}
}

func (p *Provider) authorize(issuer string, header http.Header, q url.Values) (int, Claims) {
	scopes := strings.Fields(q.Get("scope"))
	if q.Get("client_id") != ClientID || q.Get("redirect_uri") != p.redirectURL || q.Get("response_type") != "code" ||
		!slices.Contains(scopes, "openid") || !slices.Contains(scopes, "email") ||
		q.Get("code_challenge_method") != "S256" || q.Get("state") == "" || q.Get("nonce") == "" {
		return http.StatusBadRequest, Claims{"error": "invalid_request"}
	}
	back := url.Values{"state": q["state"], "iss": {cmp.Or(p.visit.Issuer, issuer)}}
	if p.visit.Error != "" {
		back.Set("error", p.visit.Error)
	} else {
		back.Set("code", rand.Text())
		p.codes[back.Get("code")] = q
	}
	header.Set("Location", p.redirectURL+"?"+back.Encode())
	return http.StatusFound, nil
}

func (p *Provider) token(issuer string, r *http.Request) (int, Claims) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		return http.StatusUnauthorized, Claims{"error": "invalid_client"}
	}
	form := r.PostForm
	asked := p.codes[form.Get("code")]
	delete(p.codes, form.Get("code"))
	challenge := sha256.Sum256([]byte(form.Get("code_verifier")))
	if form.Get("grant_type") != "authorization_code" || form.Get("redirect_uri") != p.redirectURL || asked.Get("code_challenge") != encode(challenge[:]) {
		return http.StatusBadRequest, Claims{"error": "invalid_grant"}
	}
	claims := jwt.MapClaims{"iss": issuer, "aud": ClientID, "nonce": asked.Get("nonce"), "iat": time.Now().Unix(), "exp": time.Now().Add(time.Minute).Unix()}
	maps.Copy(claims, p.visit.Token)
	key := p.key
	if p.visit.WrongKey {
		key = newKey()
	}
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(key)
	return http.StatusOK, Claims{"access_token": "access", "token_type": "Bearer", "id_token": signed}
}
