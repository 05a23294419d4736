// Package observe is told what conversations and the gate do, and makes metrics,
// spans and each call's timeline of it. It is given no words, arguments or results
// to keep, and none of its reports waits. docs/observability.md lists what comes out.
package observe

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// Observer is one server's.
type Observer struct {
	*metrics
	db     *store.DB
	node   *cluster.Node
	log    *slog.Logger
	tracer trace.Tracer
	// current reads a live call's timeline from the node that has it.
	current cluster.Method[callKey, CallTimeline]

	stop    context.CancelFunc
	writing sync.WaitGroup

	mu    sync.Mutex
	calls map[string]*recording // until they are stored for the last time
}

// New returns an observer that stores timelines until it is closed. Call it before the node starts.
func New(db *store.DB, node *cluster.Node, traces trace.TracerProvider, log *slog.Logger) *Observer {
	o := &Observer{metrics: newMetrics(db, node), db: db, node: node, log: log,
		tracer: traces.Tracer("github.com/sayso-voice/sayso"), calls: map[string]*recording{}}
	o.current = cluster.Handle(node, "timeline", o.timelineHere)
	node.OnOrphans(closeOrphans)
	ctx, stop := context.WithCancel(context.Background())
	o.stop = stop
	o.writing.Go(func() { o.keepStoring(ctx) })
	return o
}

// Close stores what is left. Every conversation has ended by then.
func (o *Observer) Close() {
	o.stop()
	o.writing.Wait()
}

// Refused counts err if it is the refusal of a cap or a limit.
func (o *Observer) Refused(err error) {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind == fault.Limit {
		o.refusals.WithLabelValues(cmp.Or(refusal.Cap, "other")).Inc()
	}
}

// ClockLate takes how late the media clock was, at worst, in the last second.
func (o *Observer) ClockLate(by time.Duration) { o.lateness.Observe(by.Seconds()) }

// span starts one. Spans are handed around as values and never put into the
// server's own contexts, so that no library can pass a trace on to a connector.
func (o *Observer) span(parent trace.Span, name string, attributes ...attribute.KeyValue) trace.Span {
	_, span := o.tracer.Start(trace.ContextWithSpan(context.Background(), parent), name, trace.WithAttributes(attributes...))
	return span //nolint:spancheck // the caller ends it
}

func endSpan(span trace.Span, outcome string, failed bool) {
	span.SetAttributes(attribute.String("sayso.outcome", outcome))
	if failed {
		span.SetStatus(codes.Error, outcome)
	}
	span.End()
}

// whose names no learner: spans go to systems that an erasure cannot reach.
func whose(learner auth.Learner, assistant string) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("sayso.workspace", learner.Workspace), attribute.String("sayso.assistant", assistant)}
}

// scope is what a tool call or an agent is part of.
type scope interface {
	// inside returns the span to go under, and the call to be drawn on, if there is one.
	inside() (trace.Span, *recording)
}

type scopeKey struct{}

func scopeOf(ctx context.Context) (trace.Span, *recording) {
	if s, ok := ctx.Value(scopeKey{}).(scope); ok {
		return s.inside()
	}
	return nil, nil
}
