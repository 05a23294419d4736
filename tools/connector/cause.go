package connector

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/sayso-voice/sayso/tools/netguard"
)

// RefusalError is why an Authorizer will not let a request go. Its message is fit to show.
type RefusalError struct{ Cause, Message string }

func (e *RefusalError) Error() string { return e.Message }

// errNotMCP is in the failures where something answered, but not in MCP.
var errNotMCP = errors.New("the server gave no valid MCP answer")

// CauseOf names a failure in one word: unauthorized, forbidden, redirect, not_mcp,
// blocked, tls, timeout, unreachable, other, or the Cause of a RefusalError.
func CauseOf(err error) string {
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		return refusal.Cause
	}
	if answer, ok := errors.AsType[*statusError](err); ok {
		switch status := answer.status; {
		case status == http.StatusUnauthorized:
			return "unauthorized"
		case status == http.StatusForbidden:
			return "forbidden"
		case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
			return "redirect"
		case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
			return "other"
		}
		return "not_mcp"
	}
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, netguard.ErrBlocked):
		return "blocked"
	case timedOut(err), errors.Is(err, errConnecting):
		return "timeout"
	case failedTLS(err):
		return "tls"
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, errUnsteady):
		return "unreachable"
	case errors.Is(err, errNotMCP):
		return "not_mcp"
	}
	return "other"
}

// HeaderOf returns the headers of the HTTP answer that a failure was, if it was one.
func HeaderOf(err error) http.Header {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return answer.header
	}
	return nil
}

func timedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

func failedTLS(err error) bool {
	operation, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || errors.Is(err, http.ErrSchemeMismatch) || operation != nil && operation.Op == "remote error"
}

// StillConnecting reports whether err only means that the first attempt has yet to end.
func StillConnecting(err error) bool { return errors.Is(err, errConnecting) }
