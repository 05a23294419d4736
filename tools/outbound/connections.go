package outbound

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/oauth"
)

// Connection is an OAuth connector, and whether it has an account for one user.
type Connection struct {
	ID          string `json:"id" doc:"The connector's."`
	Name        string `json:"name"`
	Host        string `json:"host" doc:"Where the account's token is sent."`
	Shared      bool   `json:"shared" doc:"One account for the whole workspace. Only admins see these."`
	Connected   bool   `json:"connected"`
	NeedsAccess bool   `json:"needs_access" doc:"The server has asked for more scopes; connecting again requests them."`
}

func (t Target) account(user string) oauth.Account {
	if t.OAuth.Mode == Shared {
		user = ""
	}
	return oauth.Account{User: user, Server: oauth.Server{Workspace: t.Workspace, URL: t.URL,
		ClientID: t.OAuth.ClientID, ClientSecret: t.OAuth.ClientSecret, Scopes: t.OAuth.Scopes}}
}

// connectable lists the connectors that the learner may attach an account to.
func (s *Service) connectable(learner auth.Learner) []Target {
	return slices.DeleteFunc(slices.Clone(s.Connectors.Targets(learner.Workspace)), func(t Target) bool {
		return t.OAuth.Mode != PerLearner && (t.OAuth.Mode != Shared || !learner.Role.Administers())
	})
}

// Connectable finds one of them.
func (s *Service) Connectable(learner auth.Learner, id string) (Target, error) {
	for _, t := range s.connectable(learner) {
		if t.ID == id {
			return t, nil
		}
	}
	return Target{}, store.ErrNotFound
}

// Connections lists them with their state.
func (s *Service) Connections(ctx context.Context, learner auth.Learner) ([]Connection, error) {
	list := []Connection{}
	for _, t := range s.connectable(learner) {
		err := s.oauth.Status(ctx, t.account(learner.ID))
		more := errors.Is(err, oauth.ErrMoreScope)
		if err != nil && !more && !errors.Is(err, oauth.ErrNotConnected) {
			return nil, err
		}
		c := Connection{ID: t.ID, Name: t.Name, Shared: t.OAuth.Mode == Shared, Connected: err == nil || more, NeedsAccess: more}
		if address, err := url.Parse(t.URL); err == nil {
			c.Host = address.Host
		}
		list = append(list, c)
	}
	return list, nil
}

// Connect begins to attach an account to t, which need not be saved. token is the starter's sign-in.
func (s *Service) Connect(ctx context.Context, t Target, starter auth.Learner, token string, home oauth.Home) (oauth.Started, error) {
	challenge, err := s.challenge(ctx, t, starter)
	if err != nil {
		return oauth.Started{}, err
	}
	kept := []oauth.Server{t.account("").Server}
	for _, saved := range s.Connectors.Targets(t.Workspace) {
		kept = append(kept, saved.account("").Server)
	}
	if err := s.oauth.Prune(ctx, t.Workspace, kept); err != nil {
		return oauth.Started{}, err
	}
	return s.oauth.Start(ctx, oauth.Start{Account: t.account(starter.ID), Name: t.Name, Challenge: challenge, Home: home, Starter: starter, Token: token})
}

// challenge asks the server, with no token, what it wants. A request for the tools starts no session.
func (s *Service) challenge(ctx context.Context, t Target, starter auth.Learner) (oauth.Challenge, error) {
	if err := t.check(); err != nil {
		return oauth.Challenge{}, fault.Field("headers", "%v", err)
	}
	t.OAuth = OAuth{}
	a := &authorizer{service: s, target: t, holder: starter.ID}
	config := s.config(a)
	transport, err := connector.NewTransport(t.URL, config.Guard, config.Dial)
	if err != nil {
		return oauth.Challenge{}, fault.Field("url", "%v", err)
	}
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()

	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"tools/list"}`
	if t.Transport == "sse" {
		method, body = http.MethodGet, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, t.URL, strings.NewReader(body))
	if err != nil {
		return oauth.Challenge{}, fault.Field("url", "the address is not a valid URL")
	}
	for name, value := range t.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if _, err := a.Authorize(request, []byte(body), auth.Learner{}); err != nil {
		return oauth.Challenge{}, fault.New(fault.Invalid, "%v", err)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return oauth.Challenge{}, fault.Field("url", "the server could not be asked how to sign in (%s)", CauseOf(err))
	}
	defer response.Body.Close()
	return oauth.ChallengeOf(response.Header), nil
}

// Connected finishes what Connect began, given the callback's query and the browser's proof.
func (s *Service) Connected(ctx context.Context, query url.Values, proof string, verify auth.Verifier) error {
	starter, err := s.oauth.Finish(ctx, query, proof, verify)
	if err == nil {
		s.retry(starter.Workspace)
	}
	return err
}

// Disconnect forgets the learner's account, or for a shared connector the workspace's.
func (s *Service) Disconnect(ctx context.Context, learner auth.Learner, id string) error {
	t, err := s.Connectable(learner, id)
	if err != nil {
		return err
	}
	return s.oauth.Disconnect(ctx, learner, t.account(learner.ID), t.Name)
}
