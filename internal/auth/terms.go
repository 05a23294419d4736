package auth

import (
	"context"
	"slices"
	"time"
)

// Terms narrow what a site's learner may do. They are read afresh for each
// request, and are never part of a token. A nil *Terms narrows nothing.
type Terms struct {
	Assistants []string

	// The rest bound anonymous visitors, and are zero for others.
	Calls        int // at once, by all of the site's visitors
	CallLength   time.Duration
	MessageBytes int
	// Charge counts one message, call or new thread, or refuses it.
	Charge func(context.Context) error
}

// Offers reports whether an assistant may be used.
func (t *Terms) Offers(assistant string) bool {
	return t == nil || slices.Contains(t.Assistants, assistant)
}

// Capped reports whether these are an anonymous visitor's terms.
func (t *Terms) Capped() bool { return t != nil && t.Charge != nil }

// Spend counts one message, call or new thread against the caps, if there are any.
func (t *Terms) Spend(ctx context.Context) error {
	if !t.Capped() {
		return nil
	}
	return t.Charge(ctx)
}
