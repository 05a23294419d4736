package llm

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
)

// A model that failed goes to the back of the line for rest, or for as long as
// its service asks, up to longestRest.
const (
	rest        = 30 * time.Second
	longestRest = 10 * time.Minute
)

// Failover tries models in order until one answers. When one dies in mid-reply,
// the next carries on from the text already shown. The result remembers which
// models have failed, so keep it between requests. A failure that another model
// covers for is logged, since no caller would hear of it.
func Failover(log *slog.Logger, models ...Model) Model {
	if len(models) == 1 {
		return models[0]
	}
	return &failover{log: log, models: models, restUntil: make([]time.Time, len(models))}
}

type failoversKey struct{}

// WithFailovers has report told of each failure that the next model covers for.
func WithFailovers(ctx context.Context, report func(error)) context.Context {
	return context.WithValue(ctx, failoversKey{}, report)
}

type failover struct {
	log    *slog.Logger
	models []Model

	mu        sync.Mutex
	restUntil []time.Time
}

func (f *failover) Stream(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	var (
		shown  strings.Builder
		failed failures
	)
	show := func(text string) {
		shown.WriteString(text)
		onText(text)
	}
	order, fresh := f.order()
	for n, i := range order {
		attempt := req
		attempt.NoRetry = req.NoRetry || n+1 < fresh
		join := newSplice(shown.String(), show)
		attempt.Instructions += join.request()

		reply, err := f.models[i].Stream(ctx, attempt, join.write)
		if err == nil {
			f.setRest(i, 0)
			if join.shown != "" {
				join.flush()
				reply.Message.Text = shown.String()
			}
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		f.setRest(i, restAfter(err))
		failed = append(failed, err)
		if n+1 < len(order) {
			f.log.Warn("a text model failed, so the next is tried", "cause", err)
			if report, ok := ctx.Value(failoversKey{}).(func(error)); ok {
				report(err)
			}
		}
	}
	if failed == nil {
		return Reply{}, errors.New("no text model is configured")
	}
	return Reply{}, failed
}

// order lists the fresh models and then, as a last resort, the resting ones.
func (f *failover) order() (order []int, fresh int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var resting []int
	for i, until := range f.restUntil {
		if time.Now().Before(until) {
			resting = append(resting, i)
		} else {
			order = append(order, i)
		}
	}
	return append(order, resting...), len(order)
}

func (f *failover) setRest(model int, d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restUntil[model] = time.Now().Add(d)
}

func restAfter(err error) time.Duration {
	e, ok := errors.AsType[*upstream.Error](err)
	switch {
	case !ok:
		return rest
	case e.Cause == upstream.BadRequest:
		return 0 // the fault of one conversation, which should not cost the others their model
	default:
		return min(max(rest, e.RetryAfter), longestRest)
	}
}

// failures holds one error for each model tried.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	causes := make([]string, len(f))
	for i, err := range f {
		causes[i] = err.Error()
	}
	return "every text model failed: " + strings.Join(causes, "; ")
}
