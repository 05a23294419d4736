package outbound

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/identity"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/oauth"
)

// authorizer completes the requests of one MCP session. It reads the database
// each time, so that a rotation or a withdrawn consent holds from the next request.
type authorizer struct {
	service *Service
	target  Target
	// holder is the user whose own secrets come first. Empty means only shared ones.
	holder string
	// learner is whom requests other than tool calls are signed for. It may be nobody.
	learner auth.Learner
}

// found is the secrets for one request.
type found struct {
	credentials map[string]string
	token       string
	others      []string // not sent, but known to the other side
	personal    bool
}

func (a *authorizer) resolve(ctx context.Context) (found, error) {
	t := a.target
	f := found{credentials: map[string]string{}, personal: t.OAuth.Mode == PerLearner}
	for _, name := range References(t.Headers) {
		value, personal, err := a.service.Credentials.Resolve(ctx, t.Workspace, a.holder, name, t.hosts())
		if err != nil {
			return f, a.explain(ctx, err)
		}
		f.credentials[name], f.personal = value, f.personal || personal
	}
	if t.OAuth.Mode == "" {
		return f, nil
	}
	err := oauth.ErrNotConnected
	if t.OAuth.Mode == Shared || a.holder != "" { // no holder must not find a shared account left from an earlier mode
		f.token, f.others, err = a.service.oauth.Token(ctx, t.account(a.holder))
	}
	return f, a.explain(ctx, err)
}

// hosts are where a request ends up. Behind a shared front end, the Host header decides that.
func (t Target) hosts() []string {
	address, _ := netguard.Parse(t.URL) // Open or Connect has checked it
	hosts := []string{credentials.Host(address)}
	for name, value := range t.Headers {
		if strings.EqualFold(name, "Host") && value != "" {
			hosts = append(hosts, credentials.Host(&url.URL{Scheme: address.Scheme, Host: value}))
		}
	}
	return hosts
}

func (a *authorizer) Authorize(request *http.Request, body []byte, caller auth.Learner) ([]string, error) {
	ctx, t := request.Context(), a.target
	if credentials.Host(request.URL) != t.hosts()[0] {
		return nil, &connector.RefusalError{Cause: "redirect", Message: "the server asked for requests to go to another host"}
	}
	f, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := a.service.Signing.Keys(ctx, t.Workspace)
	if err != nil {
		return nil, a.explain(ctx, err)
	}
	secrets := slices.AppendSeq(f.others, maps.Values(f.credentials))
	for name, template := range t.Headers {
		value, _ := credentials.Expand(template, func(name string) string { return f.credentials[name] })
		if value != template && request.Header.Get(name) == template { // the protocol's own headers win
			request.Header.Set(name, value)
			secrets = append(secrets, value)
		}
	}
	if f.token != "" {
		request.Header.Set("Authorization", "Bearer "+f.token)
	}
	for _, key := range keys {
		secrets = append(secrets, key.Secret)
	}
	caller = cmp.Or(caller, a.learner)
	identity.Sign(request.Header, identity.Claims{Workspace: t.Workspace, Connector: t.Name, User: caller.ID, Email: caller.Email,
		Time: time.Now(), Nonce: rand.Text()}, body, keys)
	return secrets, nil
}

func (a *authorizer) Refused(request *http.Request, response *http.Response) error {
	if a.target.OAuth.Mode == "" {
		return nil
	}
	ctx, token := request.Context(), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	err := a.service.oauth.Refused(ctx, a.target.account(a.holder), token, response)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		return &connector.RefusalError{Cause: "unauthorized", Message: "the server refused the OAuth token (HTTP 401); the next request will use a renewed one, and if that fails too the account must be connected again"}
	}
	return a.explain(ctx, err)
}

// explain words err for the learner and the model. What is the server's own fault goes to the log.
func (a *authorizer) explain(ctx context.Context, err error) error {
	_, worded := errors.AsType[*connector.RefusalError](err)
	_, showable := errors.AsType[*fault.Error](err)
	var problem string
	switch {
	case err == nil, worded, ctx.Err() != nil:
		return err
	case showable:
		return &connector.RefusalError{Cause: "other", Message: err.Error()}
	case errors.Is(err, oauth.ErrNotConnected):
		problem = "is not connected to an account"
	case errors.Is(err, oauth.ErrMoreScope):
		problem = "needs more access for this than it was given"
	default:
		a.service.options.Log.Error("a connector's secrets could not be read", "connector", a.target.Name, "error", err)
		return &connector.RefusalError{Cause: "other", Message: "the server could not read the connector's secrets"}
	}
	remedy := "open Connections, choose Connect beside it, sign in, and then ask again"
	if a.target.OAuth.Mode == Shared {
		remedy = "an admin must connect it in the console"
	} else if a.learner.Role == auth.RoleAnonymous {
		remedy = "only someone who has signed in can connect one"
	}
	return &connector.RefusalError{Cause: "oauth_required", Message: fmt.Sprintf("%s %s; %s", cmp.Or(a.target.Name, "the connector"), problem, remedy)}
}
