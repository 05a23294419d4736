package realtimeapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// problem is an error as the server describes it.
type problem struct {
	Type    string `json:"type"`
	Code    any    `json:"code"` // a string, a number or null
	Message string `json:"message"`
	EventID string `json:"event_id"` // of the client event at fault, if the server tells
}

var causes = map[string]upstream.Cause{
	"invalid_api_key":       upstream.BadKey,
	"authentication_error":  upstream.BadKey,
	"insufficient_quota":    upstream.NoCredit,
	"rate_limit_exceeded":   upstream.RateLimited,
	"rate_limit_error":      upstream.RateLimited,
	"missing_model":         upstream.BadModel,
	"invalid_model":         upstream.BadModel,
	"model_not_found":       upstream.BadModel,
	"session_expired":       upstream.Expired,
	"max_duration":          upstream.Expired,
	"timeout":               upstream.Expired,
	"invalid_request_error": upstream.BadRequest,
	"invalid_event":         upstream.BadRequest,
}

func (p problem) code() string {
	code, _ := p.Code.(string)
	return code
}

// cause reads the code before the type: xAI uses either for the same error.
func (p problem) cause() upstream.Cause {
	return cmp.Or(causes[p.code()], causes[p.Type], upstream.Broken)
}

// mentions is for errors whose code xAI does not document.
func (p problem) mentions(words string) bool {
	return strings.Contains(strings.ToLower(strings.ReplaceAll(p.code(), "_", " ")+" "+p.Message), words)
}

// fatal reports whether no further reply can come on the connection.
func fatal(cause upstream.Cause) bool {
	return cause == upstream.BadKey || cause == upstream.NoCredit || cause == upstream.BadModel || cause == upstream.Expired
}

func hasCause(err error, cause upstream.Cause) bool {
	e, ok := errors.AsType[*upstream.Error](err)
	return ok && e.Cause == cause
}

func (p *Provider) failure(cause upstream.Cause, detail string) *upstream.Error {
	return upstream.New(p.dialect.Label, cause, detail, p.key)
}

func (p *Provider) reported(problem problem) *upstream.Error {
	return p.failure(problem.cause(), cmp.Or(problem.Message, problem.code(), problem.Type))
}

// dialFailure explains a connection that never opened.
func (p *Provider) dialFailure(err error) *upstream.Error {
	refused, ok := errors.AsType[*socket.RefusedError](err)
	if !ok {
		return p.failure(upstream.Unreachable, err.Error())
	}
	cause, body := upstream.CauseOfStatus(refused.Status), strings.ToLower(refused.Body)
	switch {
	case refused.Status >= http.StatusInternalServerError:
	case strings.Contains(body, "credits"), strings.Contains(body, "insufficient_quota"):
		cause = upstream.NoCredit
	case cause == upstream.BadRequest && strings.Contains(body, "api key"): // xAI answers a wrong key with 400
		cause = upstream.BadKey
	case cause == upstream.BadRequest && strings.Contains(body, "model"):
		cause = upstream.BadModel
	}
	failure := p.failure(cause, fmt.Sprintf("HTTP %d %s", refused.Status, refused.Body))
	if seconds, err := strconv.ParseUint(refused.Header.Get("Retry-After"), 10, 16); err == nil {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	}
	return failure
}

// readFailure explains the end of a connection of the given age.
func (p *Provider) readFailure(err error, age time.Duration) *upstream.Error {
	cause := upstream.Dropped
	switch {
	case errors.Is(err, websocket.ErrReadLimit):
		cause = upstream.Malformed
	case age > p.dialect.Lifetime-time.Minute: // the time limit can come with no error event
		cause = upstream.Expired
	}
	if goodbye, ok := errors.AsType[*websocket.CloseError](err); ok {
		_, code, _ := strings.Cut(goodbye.Text, ".") // "invalid_request_error.invalid_api_key"
		cause = cmp.Or(causes[code], cause)
	}
	return p.failure(cause, err.Error())
}
