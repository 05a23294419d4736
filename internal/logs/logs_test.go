package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/upstream"
)

type sqlError struct{ state string }

func (e sqlError) Error() string    { return `invalid input: "MARK"` }
func (e sqlError) SQLState() string { return e.state }

func TestWhatComesFromOutsideIsLeftOut(t *testing.T) {
	echo := upstream.New("xAI", upstream.BadRequest, "HTTP 400 cannot say MARK")
	for want, value := range map[string]any{
		"xAI refused the request: HTTP 400":                 echo,
		"all failed: no\nxAI refused the request: HTTP 400": fmt.Errorf("all failed: %w", errors.Join(errors.New("no"), echo)),
		"xAI had an internal error":                         upstream.New("xAI", upstream.Broken, "MARK said HTTP 123"),
		"xAI could not be reached: connection refused":      upstream.New("xAI", upstream.Unreachable, "ws://h?MARK: connect: connection refused"),
		`Get "https://host": EOF`:                           errors.New(`Get "https://me:MA@RK@host/MARK?key=MARK#MARK": EOF`),
		"at redis://cache:6379 now":                         "at redis://:MARK@cache:6379/0 now",
		"a value was refused (SQLSTATE 22P02)":              sqlError{"22P02"},
	} {
		var out strings.Builder
		log, err := New(&out, "json", "warn")
		if err != nil {
			t.Fatal(err)
		}
		log.Info("below the level")
		log.With("early", value).Warn("failed", "late", value, slog.Group("in", "deep", value))
		var got struct {
			Early, Late string
			In          struct{ Deep string }
		}
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got.Early != want || got.Late != want || got.In.Deep != want {
			t.Errorf("got %s (%v), want %q three times", out.String(), err, want)
		}
	}
}
