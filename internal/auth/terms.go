package auth

import (
	"slices"

	"github.com/sayso-voice/sayso/internal/config"
)

// Terms narrow what a site's learner may do. They are read afresh for each
// request, and are never part of a token. A nil *Terms narrows nothing.
type Terms struct {
	Assistants []string
	// Visitor is nil unless the learner is anonymous.
	Visitor *config.AnonymousCaps
}

// Offers reports whether an assistant may be used.
func (t *Terms) Offers(assistant string) bool {
	return t == nil || slices.Contains(t.Assistants, assistant)
}

// Anonymous returns an anonymous visitor's caps, and nil for anyone else.
func (t *Terms) Anonymous() *config.AnonymousCaps {
	if t == nil {
		return nil
	}
	return t.Visitor
}
