package realtimeapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// problem is an error as the server describes it.
type problem struct {
	Type    string `json:"type"`
	Code    any    `json:"code"` // a string, a number or null
	Message string `json:"message"`
	EventID string `json:"event_id"` // of the client event at fault, if the server tells
}

// noCredit is in OpenAI's codes for an empty balance and for the spending limits of
// an organisation, a project and a key, and in xAI's wording.
var noCredit = []string{"insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "usage_limit_exceeded", "billing_not_active", "credits"}

// phrases explain a refused or closed connection.
func phrases() []remote.Phrase {
	var all []remote.Phrase
	for _, words := range noCredit {
		all = append(all, remote.Phrase{Words: words, Cause: upstream.NoCredit})
	}
	return append(all,
		remote.Phrase{Status: http.StatusBadRequest, Words: "api key", Cause: upstream.BadKey}, // xAI's answer to a wrong one
		remote.Phrase{Status: http.StatusBadRequest, Words: "model", Cause: upstream.BadModel},
	)
}

var causes = map[string]upstream.Cause{
	"invalid_api_key":       upstream.BadKey,
	"authentication_error":  upstream.BadKey,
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
	if slices.ContainsFunc(noCredit, func(words string) bool { return strings.Contains(p.code()+" "+p.Type, words) }) {
		return upstream.NoCredit // never by the message, which may quote a tool
	}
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

func (p *Provider) failure(cause upstream.Cause, detail string) *upstream.Error {
	return p.service.Error(cause, detail)
}

func (p *Provider) reported(problem problem) *upstream.Error {
	return p.failure(problem.cause(), cmp.Or(problem.Message, problem.code(), problem.Type))
}

// readFailure explains the end of a connection of the given age.
func (p *Provider) readFailure(err error, age time.Duration) *upstream.Error {
	lost := p.service.Lost(err)
	if lost.Cause == upstream.Dropped && age > p.dialect.Lifetime-time.Minute { // the time limit can come with no error event
		lost.Cause = upstream.Expired
	}
	if goodbye, ok := errors.AsType[*websocket.CloseError](err); ok {
		_, code, _ := strings.Cut(goodbye.Text, ".") // "invalid_request_error.invalid_api_key"
		lost.Cause = cmp.Or(causes[code], lost.Cause)
	}
	return lost
}
