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
	blocked    bool // by a safety filter, which is an answer and not a fault
	final      bool // the vendor says not to try again, or it took so long that nobody would wait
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
	{upstream.NoCredit, regexp.MustCompile(`(?i)insufficient_quota|billing_(error|not_active)|(spend|usage)_limit_(reached|exceeded)|` +
		`credit.balance|(any|available|prepayment) credits|specified (workspace )?API usage limits`)},
	{upstream.BadKey, regexp.MustCompile(`(?i)api_key_invalid|incorrect api key|authentication_error`)},
	{upstream.BadModel, regexp.MustCompile(`(?i)model.not.found|invalid.model|model identifier is invalid|access to the model|with on-demand throughput`)},
	{upstream.RateLimited, regexp.MustCompile(`(?i)rate_limit|throttlingException|resource_exhausted`)},
	{upstream.BadRequest, regexp.MustCompile(`(?i)invalid_prompt|data_residency_mismatch|validationException`)},
}

var (
	overflow = regexp.MustCompile(
		`(?i)(prompt|input) is too long|context.(length|window|size|limit)|maximum prompt length|input token count|too large for model`)
	// The codes are OpenAI's and Azure's. Their quotes keep a user's echoed words from matching.
	filtered = regexp.MustCompile(`"code":\s*"(content_filter|(bio|cyber)_policy|\w+_policy_violation)"|` +
		`Output blocked by content filtering policy|flagged as potentially violating`)
	// DeepSeek and Kimi refuse an assistant's message that has none.
	wantsReasoning = regexp.MustCompile(`reasoning_content.{0,40}(must be passed back|is missing)`)
	staleReasoning = regexp.MustCompile(`(?i)signature|thinking|reasoning|encrypted`)
	geminiDelay    = regexp.MustCompile(`"retryDelay":\s*"([\d.]+s)"`)
)

func explain(cause upstream.Cause, body string) *Error {
	f := &Error{Cause: cause, Detail: cmp.Or(messageIn([]byte(body)), body), body: body, blocked: filtered.MatchString(body)}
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
	// Anthropic's and OpenAI's SDKs obey this header, and retry a 409. Bedrock's 424 is a failure of the model.
	cause, retry := upstream.CauseOfStatus(res.StatusCode), res.Header.Get("X-Should-Retry")
	if cause == upstream.BadRequest && (retry == "true" || res.StatusCode == http.StatusConflict || res.StatusCode == http.StatusFailedDependency) {
		cause = upstream.Broken
	}
	f := explain(cause, body)
	f.final = retry == "false"
	f.Detail = strings.TrimSpace("HTTP " + strconv.Itoa(res.StatusCode) + " " + f.Detail)
	f.tooLong = f.tooLong || res.StatusCode == http.StatusRequestEntityTooLarge
	asked := res.Header.Get("Retry-After")
	if wait, err := time.ParseDuration(res.Header.Get("Retry-After-Ms") + "ms"); err == nil {
		f.retryAfter = wait
	} else if wait, err := time.ParseDuration(asked + "s"); err == nil {
		f.retryAfter = wait
	} else if at, err := http.ParseTime(asked); err == nil {
		f.retryAfter = time.Until(at)
	}
	return f
}
