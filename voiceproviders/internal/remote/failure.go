package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/upstream"
)

// Phrase ties a service's wording to a cause.
type Phrase struct {
	Words string // in lower case
	// Status, if set, limits the phrase to refusals with that HTTP status.
	Status int
	Cause  upstream.Cause
}

// Error describes a failure, leaving out the key and any other secrets.
func (s *Service) Error(cause upstream.Cause, detail string, secrets ...string) *upstream.Error {
	return upstream.New(s.vendor.Label, cause, detail, append([]string{s.key}, secrets...)...)
}

// Explain is Error for the service's own words, which outrank the given cause.
func (s *Service) Explain(cause upstream.Cause, words string, secrets ...string) *upstream.Error {
	return s.Error(cmp.Or(s.vendor.cause(0, words), cause), words, secrets...)
}

func (v Vendor) cause(status int, words string) upstream.Cause {
	words = strings.ToLower(words)
	for _, p := range v.Phrases {
		if (p.Status == 0 || p.Status == status) && strings.Contains(words, p.Words) {
			return p.Cause
		}
	}
	return ""
}

// Lost explains why reading from a socket failed.
func (s *Service) Lost(err error, secrets ...string) *upstream.Error {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		cause := cmp.Or(s.vendor.CloseCodes[closed.Code], upstream.Dropped)
		return s.Explain(cause, fmt.Sprintf("close %d %s", closed.Code, closed.Text), secrets...)
	}
	if errors.Is(err, websocket.ErrReadLimit) {
		return s.Error(upstream.Malformed, err.Error())
	}
	return s.Error(upstream.Dropped, err.Error(), secrets...)
}

func (s *Service) refused(status int, header http.Header, body string, secrets ...string) error {
	cause := cmp.Or(s.vendor.cause(status, body), upstream.CauseOfStatus(status))
	if status >= http.StatusInternalServerError && cause == upstream.NoCredit {
		cause = upstream.CauseOfStatus(status) // a billing service that is down may come back
	}
	err := s.Error(cause, fmt.Sprintf("HTTP %d %s", status, body), secrets...)
	if seconds, bad := strconv.ParseUint(header.Get("Retry-After"), 10, 16); bad == nil {
		err.RetryAfter = time.Duration(seconds) * time.Second
	}
	return err
}

// HasCause reports whether err is a service's failure with this cause.
func HasCause(err error, cause upstream.Cause) bool {
	e, ok := errors.AsType[*upstream.Error](err)
	return ok && e.Cause == cause
}
