// Package logs makes the server's logger, and keeps out of it what an error may
// have picked up from outside: a service's echo of a request, or a secret in a URL.
package logs

import (
	"context"
	"io"
	"log/slog"
	"regexp"
	"strings"
)

// New returns a guarded logger that writes "text" or "json".
func New(w io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if err := least.UnmarshalText([]byte(level)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: least}
	if format == "json" {
		return Guard(slog.New(slog.NewJSONHandler(w, options))), nil
	}
	return Guard(slog.New(slog.NewTextHandler(w, options))), nil
}

// Guard returns a logger that cleans each record on its way to log.
func Guard(log *slog.Logger) *slog.Logger {
	if _, guarded := log.Handler().(guard); guarded {
		return log
	}
	return slog.New(guard{log.Handler()})
}

type guard struct{ slog.Handler }

func (g guard) Handle(ctx context.Context, record slog.Record) error {
	cleaned := slog.NewRecord(record.Time, record.Level, onlyOrigins(record.Message), record.PC)
	for attr := range record.Attrs {
		cleaned.AddAttrs(clean(attr))
	}
	return g.Handler.Handle(ctx, cleaned)
}

func (g guard) WithAttrs(attrs []slog.Attr) slog.Handler {
	return guard{g.Handler.WithAttrs(cleanAll(attrs))}
}

func (g guard) WithGroup(name string) slog.Handler { return guard{g.Handler.WithGroup(name)} }

func cleanAll(attrs []slog.Attr) (cleaned []slog.Attr) {
	for _, attr := range attrs {
		cleaned = append(cleaned, clean(attr))
	}
	return cleaned
}

func clean(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve().Any().(type) {
	case error:
		return slog.String(attr.Key, onlyOrigins(reword(value.Error(), value)))
	case string:
		return slog.String(attr.Key, onlyOrigins(value))
	case []slog.Attr:
		return slog.GroupAttrs(attr.Key, cleanAll(value)...)
	}
	return attr
}

// reword replaces in text the wording of each error in err's tree that may quote what was sent.
func reword(text string, err error) string {
	switch known := err.(type) { //nolint:errorlint // it walks the tree itself, to find every one
	case interface{ ForLog() string }:
		return strings.ReplaceAll(text, err.Error(), known.ForLog())
	case interface{ SQLState() string }:
		if state := known.SQLState(); strings.HasPrefix(state, "22") { // PostgreSQL's data exceptions quote the value
			return strings.ReplaceAll(text, err.Error(), "a value was refused (SQLSTATE "+state+")")
		}
	case interface{ Unwrap() error }:
		return reword(text, known.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range known.Unwrap() {
			text = reword(text, inner)
		}
	}
	return text
}

var urlPattern = regexp.MustCompile(`(\w://)(?:[^\s"/?#]*@)?([^\s"/?#]*)[^\s"]*`)

// onlyOrigins cuts each URL down to its scheme and host, since any other part can be a secret.
func onlyOrigins(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPattern.ReplaceAllString(text, "$1$2")
}
