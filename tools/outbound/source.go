package outbound

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/credentials"
)

// Source is a connector whose requests are signed and authorised. It is safe for concurrent use.
type Source struct {
	service *Service
	target  Target
	// lister knows the tools. It also runs them, unless learners can differ in their
	// secrets: it may hold its owner's, so calls then go through sessions.
	lister   *connector.Connector
	sessions *pool
	// strays is set once the server has asked a question outside a call's stream. From
	// then on each learner has a session, since only that tells whose question it is.
	strays atomic.Bool
}

var _ tools.Source = (*Source)(nil)

// Open checks t and starts to connect in the background. The caller closes the source.
func (s *Service) Open(t Target) (*Source, error) {
	if err := t.check(); err != nil {
		return nil, fmt.Errorf("connector %s: %w", t.Name, err)
	}
	source := &Source{service: s, target: t, sessions: newPool()}
	var err error
	if source.lister, err = connector.New(source.config(&authorizer{service: s, target: t, holder: t.Owner.ID})); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sources[source] = true
	return source, nil
}

func (t Target) check() error {
	if mode := t.OAuth.Mode; mode != "" && mode != Shared && mode != PerLearner {
		return fmt.Errorf("the OAuth mode is %s or %s, not %q", Shared, PerLearner, mode)
	}
	for name, value := range t.Headers {
		if err := credentials.Check(value); err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		if strings.EqualFold(name, "Host") && (strings.Contains(value, "${") || t.OAuth.Mode != "") {
			return errors.New("the Host header cannot hold a credential, or be used with OAuth")
		}
		if strings.EqualFold(name, "Authorization") && t.OAuth.Mode != "" {
			return errors.New("OAuth sets the Authorization header, so take that header out")
		}
	}
	return nil
}

func (s *Service) config(a *authorizer) connector.Config {
	o, t := s.options, a.target
	config := connector.Config{Name: t.Name, URL: t.URL, Transport: t.Transport, Headers: t.Headers, Guard: o.Guard, Dial: o.Dial,
		MaxResultBytes: o.MaxResultBytes, MaxTools: o.MaxTools, Log: o.Log, Authorizer: a}
	if dial, own := o.ConnectorDial[t.URL]; own {
		config.Guard, config.Dial = nil, dial
	}
	return config
}

func (s *Source) config(a *authorizer) connector.Config {
	config := s.service.config(a)
	config.OnStrayQuestion = func() { s.strays.Store(true) }
	return config
}

// Tools returns the tools as the target's owner sees them.
func (s *Source) Tools(ctx context.Context) ([]tools.Definition, error) { return s.lister.Tools(ctx) }

// Check reports whether the server can be reached now, connecting first if need be.
func (s *Source) Check(ctx context.Context) error { return s.lister.Check(ctx) }

// Health returns why the last attempt to connect failed, or nil. It does no I/O.
func (s *Source) Health() error { return s.lister.Health() }

// Ready says what the learner must do before a tool can run for them, if anything.
func (s *Source) Ready(ctx context.Context, learner auth.Learner) error {
	_, err := s.authorizerFor(ctx, learner)
	return err
}

// authorizerFor acts as the learner if any of the secrets is their own, and otherwise as nobody.
func (s *Source) authorizerFor(ctx context.Context, learner auth.Learner) (*authorizer, error) {
	own := &authorizer{service: s.service, target: s.target, holder: learner.ID, learner: learner}
	switch {
	case learner.Workspace != s.target.Workspace:
		return nil, errors.New("the connector belongs to another workspace")
	case !s.target.hasSecrets():
		return own, nil
	}
	found, err := own.resolve(ctx)
	if err != nil || found.personal {
		return own, err
	}
	return &authorizer{service: s.service, target: s.target}, nil
}

// Run calls a tool as request.Learner.
func (s *Source) Run(ctx context.Context, request tools.Request) (tools.Output, error) {
	a, err := s.authorizerFor(ctx, request.Learner)
	if err != nil {
		return tools.Output{}, &tools.NotRunError{Err: err}
	}
	holder := a.holder
	if s.strays.Load() {
		holder = request.Learner.ID
	} else if s.target.OAuth.Mode != PerLearner && len(References(s.target.Headers)) == 0 {
		return s.lister.Run(ctx, request)
	}
	config := s.config(a)
	// Not the other way round: a learner could then blot words out of everybody's tools by storing them.
	config.Parent = s.lister
	config.Log = slog.New(slog.DiscardHandler) // the lister reports the server's health
	session, release, err := s.sessions.borrow(a.holder+"\x00"+holder, config)
	if err != nil {
		return tools.Output{}, &tools.NotRunError{Err: err}
	}
	defer release()
	return session.Run(ctx, request)
}

// Close abandons the calls in flight and ends every session.
func (s *Source) Close() {
	s.service.mu.Lock()
	delete(s.service.sources, s)
	s.service.mu.Unlock()
	s.sessions.close()
	s.lister.Close()
}
