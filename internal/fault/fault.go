// Package fault marks the errors that are the caller's to mend. Their messages
// are fit to show; any other error is the server's own, and stays in its log.
package fault

import (
	"fmt"
	"time"
)

// Kind is what sort of refusal an Error is.
type Kind int

// The kinds.
const (
	Invalid Kind = iota + 1
	Unauthorized
	Forbidden
	NotFound
	Conflict
	TooLarge
	Limit
	Unavailable
)

// Error is a refusal.
type Error struct {
	Kind    Kind
	Message string
	// Field is the path of the input at fault, such as "url" or "headers[1].value".
	Field string
	// RetryAfter, for Limit and Unavailable, is when to come back, if known.
	RetryAfter time.Duration
	// Cap, for Limit, names it in the metrics.
	Cap string
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AtCap returns the refusal of a named cap or limit.
func AtCap(name, format string, args ...any) *Error {
	return &Error{Kind: Limit, Cap: name, Message: fmt.Sprintf(format, args...)}
}

// Field refuses one input, so that a form can show the message beside it.
// Several can be combined with errors.Join.
func Field(field, format string, args ...any) *Error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}
