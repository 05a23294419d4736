package realtime

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	triesPerVoice = 3
	firstBackoff  = 500 * time.Millisecond
	// longestBackoff: a learner will not hold a silent line for longer.
	longestBackoff = 5 * time.Second
	// healthyAfter is how long a session must last for earlier failures to be forgiven.
	healthyAfter = 30 * time.Second
)

// failover chooses the voice to try next. It goes round them in order, a bounded number of times.
type failover struct {
	voices  []Voice
	current int
	records []voiceRecord
}

type voiceRecord struct {
	failures  int
	notBefore time.Time
	last      error
}

func newFailover(voices []Voice) *failover {
	return &failover{voices: voices, records: make([]voiceRecord, len(voices))}
}

func (f *failover) voice() Voice { return f.voices[f.current] }

// failed moves on from a voice that failed after lasting a while. It returns when
// to try the next, or false if none is left.
func (f *failover) failed(err error, lasted time.Duration) (at time.Time, ok bool) {
	now := time.Now()
	cause, _ := errors.AsType[*upstream.Error](err)
	if lasted >= healthyAfter {
		for i, record := range f.records {
			if upstream.Retryable(record.last) {
				f.records[i] = voiceRecord{}
			}
		}
		if cause != nil && cause.Cause == upstream.Expired {
			return now, true // a time limit is no fault of the provider's
		}
	}
	record := &f.records[f.current]
	wait := firstBackoff * time.Duration(record.failures*record.failures) // at once, then 0.5 s
	if cause != nil {
		wait = max(wait, cause.RetryAfter)
	}
	record.failures++
	record.notBefore, record.last = now.Add(wait), err
	if !upstream.Retryable(err) || wait > longestBackoff {
		record.failures = triesPerVoice
	}
	for range f.voices {
		f.current = (f.current + 1) % len(f.voices)
		if next := f.records[f.current]; next.failures < triesPerVoice {
			if next.notBefore.After(now) {
				return next.notBefore, true
			}
			return now, true
		}
	}
	return now, false
}

// explain names each provider that failed, and why.
func (f *failover) explain() string {
	var causes []string
	for _, record := range f.records {
		if record.last != nil {
			causes = append(causes, explain(record.last))
		}
	}
	return strings.Join(slices.Compact(causes), " ")
}

// explain words a failure for the learner. A vendor's own wording, which may
// describe the operator's account, is left out.
func explain(err error) string {
	var causes []string
	var collect func(error)
	collect = func(err error) {
		switch err := err.(type) { //nolint:errorlint // it walks the tree itself, to find every cause
		case *upstream.Error:
			causes = append(causes, err.Summary()+".")
		case *fault.Error:
			causes = append(causes, err.Message+".")
		case interface{ Unwrap() []error }:
			for _, inner := range err.Unwrap() {
				collect(inner)
			}
		case interface{ Unwrap() error }:
			collect(err.Unwrap())
		}
	}
	if collect(err); len(causes) == 0 {
		return "The assistant failed; the server's log says why."
	}
	return strings.Join(causes, " ")
}
