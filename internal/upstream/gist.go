package upstream

import (
	"regexp"
	"slices"
	"strings"
)

// wellKnown matches only fixed words and status codes, so what it finds cannot be an echo of a request.
var wellKnown = regexp.MustCompile(`^(HTTP \d{3}|close \d{4})\b|\b(connection refused|connection reset|no such host|` +
	`network is unreachable|no route to host|broken pipe|i/o timeout|deadline exceeded|unexpected EOF|bad handshake|` +
	`certificate signed by unknown authority|certificate has expired|failed to verify certificate|` +
	`no reply began|nothing came|the stream ended before the reply did)\b`)

// Gist is the part of a service's wording that is fit for a log: its status, or the
// network's fault. The rest may repeat what the service was sent.
func Gist(detail string) string {
	return strings.Join(slices.Compact(wellKnown.FindAllString(detail, 3)), ", ")
}

// ForLog is Error with only the Gist of the service's wording.
func (e *Error) ForLog() string {
	return (&Error{Provider: e.Provider, Cause: e.Cause, Detail: Gist(e.Detail)}).Error()
}

var codes = map[Cause]string{
	BadKey: "bad_key", RateLimited: "rate_limited", NoCredit: "no_credit", BadModel: "bad_model", BadRequest: "bad_request",
	Malformed: "malformed", Unreachable: "unreachable", Dropped: "dropped", Expired: "time_limit", Broken: "broken",
}

// Code names the cause in one word.
func (c Cause) Code() string { return codes[c] }
