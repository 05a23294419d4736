package llm_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

var quiet = slog.New(slog.DiscardHandler)

// script says text, size runes at a time, and then returns err.
type script struct {
	text  string
	size  int
	err   error
	asked []llm.Request
}

func (s *script) Stream(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	s.asked = append(s.asked, req)
	for rest := []rune(s.text); len(rest) > 0; {
		n := min(max(s.size, 1), len(rest))
		onText(string(rest[:n]))
		rest = rest[n:]
	}
	return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: s.text}}, s.err
}

func failing(cause upstream.Cause) *upstream.Error { return upstream.New("First", cause, "") }

func TestFailoverJoinsTheText(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"", "Hello.", "Hello."},
		{"Your grade is", "Your grade is B.", "Your grade is B."},
		{"It is photosyn", "photosynthesis.", "It is photosynthesis."},
		{"It is 4", " 42.", "It is 42."},
		{"Hi. Your grade ", "Your grade is B.", "Hi. Your grade is B."},
		{"Your grade is", "You got a B.", "Your grade is… You got a B."},
		{"Hi there. Your gr", "Hi there. It is B.", "Hi there. Your gr… It is B."},
		{"One moment.", "It is B.", "One moment. It is B."},
		{"no no", "no no no", "no no no"},
		{"All done.", "All done.", "All done."},
		{"All done. Bye", "All done.", "All done. Bye"},
		{"Let me see", "", "Let me see"},
		{"你的成绩是非常好的一个", "你的成绩是非常好的一个结果。", "你的成绩是非常好的一个结果。"},
	} {
		for _, size := range []int{1, 3, 100} {
			second := &script{text: c.second, size: size}
			var shown strings.Builder
			reply, err := llm.Failover(quiet, &script{text: c.first, err: failing(upstream.Dropped)}, second).
				Stream(t.Context(), llm.Request{}, func(text string) { shown.WriteString(text) })
			if err != nil || shown.String() != c.want || reply.Message.Text != c.want {
				t.Errorf("%q then %q by %d: shown %q, returned %q, %v", c.first, c.second, size, &shown, reply.Message.Text, err)
			}
			if told := second.asked[0].Instructions; !strings.Contains(told, c.first) || (told == "") != (c.first == "") {
				t.Errorf("after %q the second model was told %q", c.first, told)
			}
		}
	}
}

func TestFailoverRestsAFailedModel(t *testing.T) {
	limited := failing(upstream.RateLimited)
	limited.RetryAfter = 2 * time.Minute
	for err, want := range map[error]time.Duration{
		failing(upstream.Broken): 30 * time.Second, limited: 2 * time.Minute, failing(upstream.BadRequest): time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			first := &script{err: err}
			model, start := llm.Failover(quiet, first, &script{}), time.Now()
			for ; len(first.asked) < 2; time.Sleep(time.Second) {
				if _, err := model.Stream(t.Context(), llm.Request{}, func(string) {}); err != nil {
					t.Fatal(err)
				}
			}
			if rested := time.Since(start) - time.Second; rested != want {
				t.Errorf("after %q it rested %v, want %v", err, rested, want)
			}
		})
	}
}

func TestFailoverTriesRestingModelsAsALastResort(t *testing.T) {
	first := &script{err: failing(upstream.Broken)}
	model := llm.Failover(quiet, first, &script{err: failing(upstream.BadKey)})
	if _, err := model.Stream(t.Context(), llm.Request{}, func(string) {}); !errors.Is(err, first.err) {
		t.Fatalf("got %v", err)
	}
	first.err = nil
	if _, err := model.Stream(t.Context(), llm.Request{}, func(string) {}); err != nil {
		t.Fatal(err)
	}
}

func TestCancellationIsNotAFailure(t *testing.T) {
	first, second := &script{text: "Hi", err: context.Canceled}, &script{}
	model := llm.Failover(quiet, first, second)
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := model.Stream(ctx, llm.Request{}, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	if len(first.asked) != 2 || len(second.asked) != 0 {
		t.Errorf("asked the first %d times and the second %d", len(first.asked), len(second.asked))
	}
}

func TestFailoverLogsWhatItCoversFor(t *testing.T) {
	var logged strings.Builder
	refused := failing(upstream.BadKey)
	model := llm.Failover(slog.New(slog.NewTextHandler(&logged, nil)), &script{err: refused}, &script{})
	for range 2 { // the second time, the first model is resting
		if _, err := model.Stream(t.Context(), llm.Request{}, func(string) {}); err != nil {
			t.Fatal(err)
		}
	}
	if strings.Count(logged.String(), refused.Error()) != 1 {
		t.Errorf("want %q once in the log: %s", refused, &logged)
	}
}
