package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/sayso-voice/sayso/tools/netguard"
)

const eventStream = "text/event-stream"

// rewordedError has our words in place of its own.
type rewordedError struct {
	message string
	cause   error
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }

// statusError is an HTTP answer that is not what MCP calls for.
type statusError struct {
	status int
	header http.Header
	detail string // the server's JSON-RPC message, if it sent one
	reason error  // the Authorizer's explanation, if it has one
}

func (e *statusError) Unwrap() error { return e.reason }

func (e *statusError) Error() string {
	var cause string
	switch status := e.status; {
	case e.reason != nil:
		return e.reason.Error()
	case status < http.StatusMultipleChoices:
		cause = fmt.Sprintf("the address is not an MCP server: it answered with content of type %q", mediaType(e.header))
	case status < http.StatusBadRequest:
		cause = fmt.Sprintf("the server redirects to %s; redirects are not followed, so set that as the url", withoutSecrets(e.header.Get("Location")))
	case status == http.StatusUnauthorized:
		cause = "the server wants credentials, or refused those in headers"
	case status == http.StatusForbidden:
		cause = "the server denied access"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		cause = "the address is not an MCP server, or not of this transport; check its path"
	case status == http.StatusTooManyRequests:
		cause = "the server is limiting requests"
	case status >= http.StatusInternalServerError:
		cause = "the server had an internal error"
	default:
		cause = "the server refused the request"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (HTTP %d): %s", cause, e.status, e.detail), ": ")
}

func hasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, e.status)
}

// blame replaces err with what the HTTP answer says, where that says more.
func (e *exchange) blame(err error) error {
	kind := mediaType(e.header)
	foreign := e.status == http.StatusOK && kind != eventStream && kind != "application/json"
	if err != nil && (foreign || e.status >= http.StatusMultipleChoices) {
		return &statusError{status: e.status, header: e.header, reason: e.reason}
	}
	return err
}

// explain names the cause of a failure without the library's layers of
// wrapping, one of which holds the whole address.
func explain(err error) error {
	if e, ok := errors.AsType[rewordedError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*statusError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*RefusalError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*transport.Error](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	operation, _ := errors.AsType[*net.OpError](err)

	var message string
	switch {
	case errors.Is(err, errClosed), errors.Is(err, netguard.ErrBlocked):
		return err
	case errors.Is(err, transport.ErrMessageTooLarge):
		message = "the answer is too large for limits.tool_result_read"
	case errors.Is(err, context.Canceled):
		message = "the request was cancelled"
	case timedOut(err):
		message = "timed out waiting for the server"
	case failedTLS(err):
		message = "the TLS connection failed: " + err.Error()
	case operation != nil && operation.Op == "dial":
		message = "the server could not be reached: " + operation.Err.Error()
	case operation != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		message = "the server dropped the connection"
	default:
		err = fmt.Errorf("%w: %w", errNotMCP, err)
		message = err.Error()
	}
	return rewordedError{message, err}
}

func mediaType(header http.Header) string {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return kind
}

// withoutSecrets leaves out the parts of an address where tokens travel.
func withoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return "an invalid address"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
