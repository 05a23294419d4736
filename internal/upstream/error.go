// Package upstream describes the failures of outside AI services in one way,
// so that callers can explain them and decide whether another try can help.
package upstream

import (
	"errors"
	"net/http"
	"strings"
	"time"
)

// Cause is the kind of a failure, worded to follow the provider's name.
type Cause string

// The causes.
const (
	BadKey      Cause = "refused the API key"
	RateLimited Cause = "is limiting requests"
	NoCredit    Cause = "reports that the account is out of credit"
	BadModel    Cause = "does not serve this model; it may be retired"
	BadRequest  Cause = "refused the request"
	Malformed   Cause = "sent a malformed message"
	Unreachable Cause = "could not be reached"
	Dropped     Cause = "dropped the connection"
	Expired     Cause = "ended the connection at its time limit"
	Broken      Cause = "had an internal error"
)

// Error is a failure of an outside service.
type Error struct {
	Provider string // as people write it: "xAI", "Gemini Live"
	Cause    Cause
	// Detail is the service's own wording, for `sayso doctor`. It holds no secret, but may repeat
	// what the service was sent, so the server's log gets only its Gist.
	Detail string
	// RetryAfter is the wait that the service asked for, if any.
	RetryAfter time.Duration
}

// New makes an Error, taking secrets out of detail: services echo keys back.
func New(provider string, cause Cause, detail string, secrets ...string) *Error {
	for _, secret := range secrets {
		if secret != "" {
			detail = strings.ReplaceAll(detail, secret, "[secret]")
		}
	}
	const longest = 400
	if len(detail) > longest {
		detail = detail[:longest] + "…"
	}
	return &Error{Provider: provider, Cause: cause, Detail: strings.ToValidUTF8(strings.TrimSpace(detail), "")}
}

// Summary names the provider and the cause. It is fit for a learner.
func (e *Error) Summary() string { return e.Provider + " " + string(e.Cause) }

func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Summary()
	}
	return e.Summary() + ": " + e.Detail
}

// Retryable reports whether trying the same service again can help.
func Retryable(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch e.Cause {
	case BadKey, NoCredit, BadModel, BadRequest:
		return false
	default:
		return true
	}
}

// CauseOfStatus is what an HTTP status usually means.
func CauseOfStatus(status int) Cause {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return BadKey
	case status == http.StatusPaymentRequired:
		return NoCredit
	case status == http.StatusNotFound, status == http.StatusGone:
		return BadModel
	case status == http.StatusTooManyRequests:
		return RateLimited
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return Broken
	default:
		return BadRequest
	}
}
