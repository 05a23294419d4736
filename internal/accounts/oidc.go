package accounts

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	// CallbackPath is where the provider sends the browser back to.
	CallbackPath = "/v1/auth/oidc/callback"
	// FlowLifetime is how long someone may take at the provider.
	FlowLifetime = 10 * time.Minute

	providerPatience = 10 * time.Second
)

// OIDC signs people in through an OpenID Connect provider.
type OIDC struct {
	config.OIDC
	// PublicURL comes from the configuration, never from a request: the provider sends the code there.
	PublicURL string

	accounts *Service
	key      []byte
	client   *http.Client
	provider atomic.Pointer[oidc.Provider]
}

// NewOIDC returns nil if cfg has no provider. The provider is first asked at the
// first sign-in, so that the server starts without it.
func NewOIDC(accounts *Service, cfg config.Config, secret []byte, dial upstream.DialFunc) (*OIDC, error) {
	if cfg.OIDC.Issuer == "" {
		return nil, nil
	}
	key, err := hkdf.Key(sha256.New, secret, nil, "sayso oidc flow", sha256.Size)
	o := &OIDC{OIDC: cfg.OIDC, PublicURL: cfg.PublicURL, accounts: accounts, key: key, client: dial.HTTPClient()}
	o.client.Timeout = providerPatience
	o.Label = cmp.Or(o.Label, "single sign-on")
	return o, err
}

// flow is one visit to the provider. The browser keeps it, signed, so a stranger
// who starts many costs the server nothing.
type flow struct {
	jwt.RegisteredClaims
	State, Nonce, Verifier string
	Invitation             string // the id of the one to accept
	Session                string // the id of the one whose account is to be linked
}

// Start returns where to send the browser, and what it must bring back to Finish.
// invitation is a code, or empty.
func (o *OIDC) Start(ctx context.Context, invitation string) (address, ticket string, err error) {
	var l link
	if invitation != "" {
		if l, err = findLink(ctx, o.accounts.DB, invitation, invitationLink); err != nil {
			return "", "", err
		}
	}
	return o.start(ctx, flow{Invitation: l.ID})
}

// StartLinking is Start for someone who has signed in, and wants to use the provider from now on.
func (o *OIDC) StartLinking(ctx context.Context, actor Actor) (address, ticket string, err error) {
	session, err := o.accounts.sessionOf(ctx, actor)
	if err != nil {
		return "", "", err
	}
	return o.start(ctx, flow{Session: session})
}

func (o *OIDC) start(ctx context.Context, f flow) (address, ticket string, err error) {
	_, client, err := o.discover(ctx)
	if err != nil {
		return "", "", err
	}
	f.State, f.Nonce, f.Verifier = rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	f.ExpiresAt = jwt.NewNumericDate(time.Now().Add(FlowLifetime))
	ticket, err = jwt.NewWithClaims(jwt.SigningMethodHS256, f).SignedString(o.key)
	return client.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)), ticket, err
}

func (o *OIDC) discover(ctx context.Context) (_ *oidc.Provider, _ *oauth2.Config, err error) {
	provider := o.provider.Load()
	if provider == nil {
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, o.client), o.Issuer); err != nil {
			return nil, nil, o.failed(fault.Unavailable, "the sign-in provider could not be reached", err)
		}
		o.provider.Store(provider)
	}
	return provider, &oauth2.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: o.PublicURL + CallbackPath, Scopes: []string{oidc.ScopeOpenID, "email", "profile"}}, nil
}

// failed leaves the cause to the operator.
func (o *OIDC) failed(kind fault.Kind, message string, cause error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](cause); ok { // its body may repeat the request
		cause = errors.New(refusal.Response.Status + " " + refusal.ErrorCode)
	}
	o.accounts.Log.Warn(message, "error", cause)
	return fault.New(kind, "%s; the server's log says why", message)
}

// Finish takes the query that the provider sent the browser back with, and starts a session.
func (o *OIDC) Finish(ctx context.Context, ticket string, query url.Values) (SessionToken, error) {
	var f flow
	if _, err := jwt.ParseWithClaims(ticket, &f, func(*jwt.Token) (any, error) { return o.key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired()); err != nil || f.State != query.Get("state") {
		return SessionToken{}, fault.New(fault.Unauthorized, "the sign-in took too long, or did not begin in this browser at %s; try again", o.PublicURL)
	}
	if query.Has("iss") && query.Get("iss") != o.Issuer { // RFC 9207
		return SessionToken{}, fault.New(fault.Unauthorized, "the answer is not from the provider that was asked")
	}
	switch refusal := query.Get("error"); refusal {
	case "":
	case "access_denied":
		return SessionToken{}, fault.New(fault.Unauthorized, "the sign-in was cancelled or refused at the provider")
	default:
		return SessionToken{}, o.failed(fault.Unauthorized, "the provider refused the sign-in", errors.New(refusal[:min(len(refusal), 64)]))
	}
	who, err := o.identify(oidc.ClientContext(ctx, o.client), f, query.Get("code"))
	if err != nil {
		return SessionToken{}, o.failed(fault.Unauthorized, "the provider's answer was not accepted", err)
	}
	if verified := who.verified(); verified != true && verified != "true" || checkEmail(&who.Email) != nil {
		return SessionToken{}, fault.New(fault.Forbidden, "the provider has not verified your email address")
	}
	if checkName("name", &who.Name) != nil {
		who.Name = ""
	}
	return o.signIn(ctx, f, who)
}

// identity is who the provider says that someone is.
type identity struct {
	Subject  string `json:"sub"`
	Email    string `json:"email"`
	Verified any    `json:"email_verified"` // some providers send a string
	Name     string `json:"name"`
	Party    string `json:"azp"`

	DomainVerified any    `json:"xms_edov"` // Microsoft Entra's claim in place of email_verified
	HostedDomain   string `json:"hd"`       // Google's, for an account that an organisation manages
}

// verified is what the provider says of the address, or nil if it says nothing.
func (who identity) verified() any {
	if who.Verified == nil {
		return who.DomainVerified
	}
	return who.Verified
}

func (o *OIDC) identify(ctx context.Context, f flow, code string) (who identity, _ error) {
	provider, client, err := o.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, err
	}
	switch err := token.Claims(&who); {
	case err != nil:
		return who, err
	case token.Nonce != f.Nonce:
		return who, errors.New("the ID token has another sign-in's nonce")
	case who.Subject == "" || (who.Party != "" || len(token.Audience) > 1) && who.Party != o.ClientID:
		return who, errors.New("the ID token has no subject, or was issued to another client")
	case who.Email != "" && who.verified() != nil || provider.UserInfoEndpoint() == "":
		return who, nil
	}
	// A provider may keep the address out of the ID token.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return who, err
	}
	if info.Subject != token.Subject {
		return who, errors.New("the user info is about another subject")
	}
	who = identity{Name: who.Name}
	err = info.Claims(&who)
	return who, err
}
