package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/upstream"
)

type verdict int

const (
	passed verdict = iota
	warned
	failed
	verdicts
)

// mostLines bounds a report: a connector may have thousands of faulty tools.
const mostLines = 30

// report is what one check found. Its verdict is that of its worst line.
type report struct {
	done chan struct{}

	mu      sync.Mutex // adapters log from their own goroutines
	verdict verdict
	lines   []string
	leftOut int
}

func (r *report) add(v verdict, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verdict = max(r.verdict, v); len(r.lines) < mostLines || v == failed {
		r.lines = append(r.lines, fmt.Sprintf(format, args...))
	} else {
		r.leftOut++
	}
}

func (r *report) note(format string, args ...any) { r.add(passed, format, args...) }
func (r *report) warn(format string, args ...any) { r.add(warned, format, args...) }

func (r *report) fail(err error, next string) {
	r.add(failed, "%v", err)
	r.add(failed, "Next: %s", next)
}

// Write takes one record of log.
func (r *report) Write(record []byte) (int, error) {
	r.warn("The adapter logged: %s", record)
	return len(record), nil
}

// log puts an adapter's warnings into the report.
func (r *report) log() slog.Handler {
	return slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}})
}

func (r *report) print(out io.Writer, title string, clean func(string) string) {
	fmt.Fprintf(out, "%-4s  %s\n", [verdicts]string{"ok", "warn", "FAIL"}[r.verdict], clean(title))
	for _, line := range r.lines {
		fmt.Fprintf(out, "        %s\n", clean(line))
	}
	if r.leftOut > 0 {
		fmt.Fprintf(out, "        (%d more lines)\n", r.leftOut)
	}
}

// failService reports the failure of a provider or model whose settings are at account.
func (r *report) failService(err error, account string) {
	next := "run this again; if it fails the same way, try another model or provider."
	if errors.Is(err, context.DeadlineExceeded) {
		err, next = errors.New("no answer came in time"), "check "+account+".url and the network, or raise --timeout."
	}
	if e, ok := errors.AsType[*upstream.Error](err); ok {
		switch e.Cause {
		case upstream.BadKey:
			next = "check " + account + ".api_key, or the environment variable that supplies it."
		case upstream.NoCredit:
			next = "add credit to the account."
		case upstream.RateLimited:
			next = "wait a minute, or raise the account's limits."
		case upstream.BadModel:
			next = "name a model from the vendor's current list in the assistant's settings."
		case upstream.BadRequest:
			next = "check the assistant's model, voice, options and language against the message above."
		case upstream.Unreachable, upstream.Malformed:
			next = "check " + account + ".url, and any firewall or proxy on the way."
		default:
			next = "look at the vendor's status page, and run this again."
		}
	}
	r.fail(err, next)
}

// newCleaner returns a function that makes a line safe to print. Services echo
// credentials back, and their words could drive the terminal.
func newCleaner(cfg config.Config) func(string) string {
	secrets := []string{cfg.WebRTC.TURN.Secret, cfg.SecretKey}
	for _, account := range slices.AppendSeq(slices.Collect(maps.Values(cfg.Providers)), maps.Values(cfg.Models)) {
		secrets = append(secrets, account.APIKey)
		if address, err := url.Parse(account.URL); err == nil {
			secrets = append(secrets, address.RawQuery)
		}
	}
	var pairs []string
	for _, secret := range secrets {
		const shortest = 8 // a placeholder such as "test" is also a word
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	hide := strings.NewReplacer(pairs...)
	return func(line string) string {
		return strings.Join(strings.FieldsFunc(hide.Replace(line), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	}
}
