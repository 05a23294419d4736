package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
)

// Error is why one request failed. Unlike an upstream.Error, it may hold secrets.
type Error struct {
	Cause  upstream.Cause
	Detail string

	body       string // all that the vendor said
	retryAfter time.Duration
	tooLong    bool
	slow       bool // it took so long to fail that nobody would wait for another try
}

func (f *Error) Error() string { return string(f.Cause) + ": " + f.Detail }

// Reported is a failure that a vendor announced inside a stream.
func Reported(body string) *Error { return explain(upstream.Broken, body) }

// Statuses mislead: Gemini and xAI answer a wrong key with 400, and OpenAI an
// empty account with 429. Errors inside a stream have no status at all.
var wordings = []struct {
	cause   upstream.Cause
	pattern *regexp.Regexp
}{
	{upstream.NoCredit, regexp.MustCompile(`(?i)insufficient_quota|billing_error|spend_limit_reached|credit balance|(any|available) credits`)},
	{upstream.BadKey, regexp.MustCompile(`(?i)api_key_invalid|incorrect api key|authentication_error`)},
	{upstream.BadModel, regexp.MustCompile(`(?i)model.not.found|invalid.model|model identifier is invalid|access to the model`)},
	{upstream.RateLimited, regexp.MustCompile(`(?i)rate_limit|throttlingException|resource_exhausted`)},
	{upstream.BadRequest, regexp.MustCompile(`(?i)invalid_prompt|validationException`)},
}

var (
	overflow = regexp.MustCompile(
		`(?i)(prompt|input) is too long|context.(length|window|size|limit)|maximum prompt length|input token count|too large for model`)
	staleReasoning = regexp.MustCompile(`(?i)signature|thinking|reasoning|encrypted`)
	geminiDelay    = regexp.MustCompile(`"retryDelay":\s*"([\d.]+s)"`)
)

func explain(cause upstream.Cause, body string) *Error {
	f := &Error{Cause: cause, Detail: cmp.Or(messageIn([]byte(body)), body), body: body}
	for _, w := range wordings {
		if w.pattern.MatchString(body) {
			f.Cause = w.cause
			break
		}
	}
	if (f.Cause == upstream.BadRequest || f.Cause == upstream.Broken) && overflow.MatchString(body) {
		f.Cause, f.tooLong = upstream.BadRequest, true
	}
	if match := geminiDelay.FindStringSubmatch(body); match != nil {
		f.retryAfter, _ = time.ParseDuration(match[1])
	}
	return f
}

// messageIn finds the sentence in an error body, which vendors nest in various ways.
func messageIn(body []byte) (message string) {
	var outer struct{ Error, Message json.RawMessage }
	if json.Unmarshal(body, &outer) != nil {
		return ""
	}
	var inner struct{ Message string }
	if json.Unmarshal(outer.Message, &message) != nil && json.Unmarshal(outer.Error, &message) != nil {
		_ = json.Unmarshal(outer.Error, &inner) // with no sentence here either, the caller quotes the body
	}
	return cmp.Or(message, inner.Message)
}

func refusal(res *http.Response, body string) *Error {
	f := explain(upstream.CauseOfStatus(res.StatusCode), body)
	f.Detail = strings.TrimSpace("HTTP " + strconv.Itoa(res.StatusCode) + " " + f.Detail)
	f.tooLong = f.tooLong || res.StatusCode == http.StatusRequestEntityTooLarge
	asked := res.Header.Get("Retry-After")
	if wait, err := time.ParseDuration(asked + "s"); err == nil {
		f.retryAfter = wait
	} else if at, err := http.ParseTime(asked); err == nil {
		f.retryAfter = time.Until(at)
	}
	return f
}
