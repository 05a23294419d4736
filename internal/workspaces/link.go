package workspaces

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools"
	mcp "github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/outbound"
)

// connector is one version of a connector. Its link and reviews may pass on to the next.
type connector struct {
	record
	createdBy string
	rules     ConnectorRules
	timeout   time.Duration
	endpoint  endpoint
	pin       string // the file's "reviewed"
	reviews   *reviews

	// These are nil while it is off or shadowed.
	link      *link
	inService context.Context
	withdraw  context.CancelCauseFunc
}

func (c *connector) target() outbound.Target {
	e := c.endpoint
	return outbound.Target{ID: c.id, Workspace: c.workspace, Name: c.rules.Name, URL: e.URL, Transport: e.Transport, Headers: e.Headers, OAuth: e.OAuth, Owner: e.Owner}
}

func (c *connector) forGate(attached []string) *tools.Connector {
	return &tools.Connector{
		Name: c.rules.Name, Description: c.rules.Description, Address: c.id + " " + c.endpoint.URL, Source: c.link,
		Filter: c.rules.Tools, Attached: attached, Ungated: !*c.rules.RequireApproval, SkipApproval: c.rules.SkipApproval, Timeout: c.timeout,
		Unreviewed: func(d tools.Definition) bool { return c.reviews.state(d.Name, d.Digest()) != reviewed }, InService: c.inService,
	}
}

// keepsConsent reports whether what learners approved for c holds for next, which may be nil.
func (c *connector) keepsConsent(next *connector) bool {
	return next != nil && *next.rules.Enabled && next.rules.Name == c.rules.Name && next.endpoint.URL == c.endpoint.URL
}

// start puts c into service, with whatever of old's still fits. old may be nil.
func (s *Service) start(c, old *connector) {
	c.link, c.inService, c.withdraw = nil, nil, nil
	if !*c.rules.Enabled || c.shadowed {
		return
	}
	if old != nil && old.link != nil && old.keepsConsent(c) {
		c.inService, c.withdraw = old.inService, old.withdraw
		if reflect.DeepEqual(old.target(), c.target()) && old.link.failure == nil {
			c.link = old.link
			return
		}
	} else {
		c.inService, c.withdraw = context.WithCancelCause(context.Background())
	}
	c.link = s.open(c)
}

// stop ends whatever of c's has not passed on to next. Calls that were sent finish.
func (c *connector) stop(next *connector) {
	if c == nil || c.link == nil {
		return
	}
	if !c.keepsConsent(next) {
		c.withdraw(tools.Reason("An admin has switched the connector off or changed it."))
	}
	if (next == nil || next.link != c.link) && c.link.failure == nil {
		c.link.lease.retire()
	}
}

// link is a connector's source, which stays open for the calls that use it.
type link struct {
	failure error // why there is no source
	source  *outbound.Source
	lease   *lease
	inspect func([]tools.Definition) *listing

	mu     sync.Mutex
	latest *listing
}

func (s *Service) open(c *connector) *link {
	if c.endpoint.URL == "" {
		return &link{failure: errors.New("its address and headers were sealed with a master key that is gone; enter them again")}
	}
	source, err := s.options.Outbound.Open(c.target())
	if err != nil {
		return &link{failure: err}
	}
	l := &link{source: source, lease: s.newLease(0, source.Close), inspect: func(definitions []tools.Definition) *listing {
		list := s.newListing(definitions)
		s.notice(c, list)
		return list
	}}
	s.background(func() { _, _ = l.list(s.ctx) }) // so that the first caller finds it inspected
	return l
}

func (l *link) list(ctx context.Context) (*listing, error) {
	if l.failure != nil {
		return nil, l.failure
	}
	definitions, err := l.source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || len(definitions) != len(l.latest.definitions) || len(definitions) > 0 && &definitions[0] != &l.latest.definitions[0] {
		l.latest = l.inspect(definitions)
	}
	return l.latest, nil
}

// Tools implements tools.Source.
func (l *link) Tools(ctx context.Context) ([]tools.Definition, error) {
	list, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	return list.definitions, nil
}

// Ready implements tools.Vetter.
func (l *link) Ready(ctx context.Context, learner auth.Learner) error {
	if l.failure != nil {
		return l.failure
	}
	return l.source.Ready(ctx, learner)
}

// Run implements tools.Source.
func (l *link) Run(ctx context.Context, request tools.Request) (tools.Output, error) {
	if l.failure != nil {
		return tools.Output{}, &tools.NotRunError{Err: l.failure}
	}
	if !l.lease.hold() {
		return tools.Output{}, &tools.NotRunError{Err: errors.New("an admin has just changed it")}
	}
	defer l.lease.release()
	return l.source.Run(ctx, request)
}

// known returns the tools without waiting, or nil if they have not been listed.
func (c *connector) known() *listing {
	if c.link == nil {
		return nil
	}
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	list, _ := c.link.list(impatient)
	return list
}

func (c *connector) health() ConnectorHealth {
	switch {
	case c.shadowed:
		return ConnectorHealth{State: "shadowed", Message: shadowedMessage}
	case c.link == nil:
		return ConnectorHealth{State: "off"}
	}
	err := c.link.failure
	if err == nil {
		err = c.link.source.Health()
	}
	switch {
	case mcp.StillConnecting(err):
		return ConnectorHealth{State: "connecting"}
	case err != nil:
		return ConnectorHealth{State: "down", Cause: outbound.CauseOf(err), Message: err.Error()}
	}
	return ConnectorHealth{State: "up"}
}
