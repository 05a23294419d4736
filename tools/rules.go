package tools

import (
	"context"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
)

// Connector is a source of tools and the admin's rules for it. It is never
// changed: new rules are a new Connector.
type Connector struct {
	Name        string
	Description string // context for the model
	Address     string // cards and grants are for one address
	Source      Source
	Filter      []string // the tools to offer; empty means all
	Attached    []string // narrows Filter for one assistant; empty means all
	// Ungated switches approval off for every tool. The zero value is the safe one.
	Ungated      bool
	SkipApproval []string
	// EachTime takes "Approve for this conversation" off its cards.
	EachTime bool
	Timeout  time.Duration
	// Unreviewed, if set, says which definitions need approval whatever the other rules say.
	Unreviewed func(Definition) bool
	// InService, if set, cancels the connector's open cards when it ends, with its cause.
	InService context.Context
}

func (c *Connector) offers(name string) bool {
	return (len(c.Filter) == 0 || slices.Contains(c.Filter, name)) && (len(c.Attached) == 0 || slices.Contains(c.Attached, name))
}

// Gates reports whether a tool needs the learner's approval.
func (c *Connector) Gates(d Definition) bool {
	return !c.Ungated && !slices.Contains(c.SkipApproval, d.Name) || c.Unreviewed != nil && c.Unreviewed(d)
}

// whileInService returns a context that also ends when c is taken out of service.
func (c *Connector) whileInService(ctx context.Context) (_ context.Context, release func()) {
	if c.InService == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.InService, func() { cancel(context.Cause(c.InService)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// current returns the tool under the rules as they are now, which may not be
// those that its conversation began with, or else says why it cannot be called.
func (t *tool) current(ctx context.Context, learner auth.Learner) (_ *tool, gated bool, _ error) {
	const startAgain = " since this conversation began. A new call or message will use the new one."
	attached := t.catalog.attached(learner)
	// Connectors share a name where each tool has rules of its own.
	i := slices.IndexFunc(attached, func(c *Connector) bool { return c.Name == t.connector.Name && c.Address == t.connector.Address })
	if i < 0 {
		i = slices.IndexFunc(attached, func(c *Connector) bool { return c.Name == t.connector.Name })
	}
	if i < 0 || !attached[i].offers(t.Name) {
		return t, true, Reason("An admin has switched the tool off.")
	}
	now := *t
	if now.connector = attached[i]; now.connector.Address != t.connector.Address {
		return t, true, Reason("The connector's address has changed" + startAgain)
	}
	latest, changed := t.Definition, false
	if definitions, err := now.connector.Source.Tools(ctx); err == nil { // nothing can be said of a source that is down
		if i = slices.IndexFunc(definitions, func(d Definition) bool { return d.Name == t.Name }); i >= 0 {
			latest = definitions[i]
		}
		changed = i < 0 || latest.Digest() != t.Digest()
	}
	if gated = now.connector.Gates(latest); gated && changed {
		return t, true, Reason("The tool has changed" + startAgain)
	}
	return &now, gated, nil
}
