package observe

import (
	"cmp"
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/tools"
)

// toolCall observes one call's way through the gate.
type toolCall struct {
	observer *Observer
	name     string
	span     trace.Span
	drawing  *recording

	mu   sync.Mutex // questions come on any goroutine
	card *stage     // nil unless one is open
	run  *stage     // nil until the request is sent
}

// stage is a card or a run.
type stage struct {
	kind  markKind
	began time.Time
	span  trace.Span
	mark  mark
}

func (t *toolCall) begin(kind markKind, name string, attributes ...attribute.KeyValue) *stage {
	return &stage{kind, time.Now(), t.observer.span(t.span, name, attributes...), t.drawing.open(kind, t.name)}
}

func (s *stage) end(outcome string, failed bool) (seconds float64) {
	s.mark.close(outcome)
	endSpan(s.span, outcome, failed)
	return time.Since(s.began).Seconds()
}

// Tool is a tools.Watcher.
func (o *Observer) Tool(ctx context.Context, caller *tools.Caller, step tools.Step) (done func(tools.Step)) {
	t := &toolCall{observer: o, name: step.Tool}
	if step.Connector == "" {
		t.name = "(no such tool)" // its name is the model's own words
	}
	parent, drawing := scopeOf(ctx)
	t.drawing, t.span = drawing, o.span(parent, "tool", append(whose(caller.Learner, caller.Assistant), attribute.String("sayso.step.id", step.ID),
		attribute.String("sayso.connector", step.Connector), attribute.String("gen_ai.tool.name", t.name))...)
	onCard, onStep := caller.OnApproval, caller.OnStep
	caller.OnApproval = func(card approval.Approval) {
		t.onCard(card)
		onCard(card)
	}
	caller.OnStep = func(step tools.Step) {
		t.onStep(step)
		onStep(step)
	}
	return t.end
}

// onCard hears of a decision from the gate, which reads it from the database, whichever node took it.
func (t *toolCall) onCard(card approval.Approval) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch kind := cmp.Or(markKind(card.Kind), approvalMark); {
	case card.State != approval.Pending:
		t.endCard(card.State)
	case t.card == nil:
		t.card = t.begin(kind, string(kind), attribute.String(approvalID, card.ID))
		t.observer.cardsOpen.WithLabelValues(string(kind)).Inc()
	}
}

const approvalID = "sayso.approval.id"

func (t *toolCall) endCard(state approval.State) {
	if card := t.card; card != nil {
		t.card = nil
		t.observer.cardsOpen.WithLabelValues(string(card.kind)).Dec()
		t.observer.cards.WithLabelValues(string(card.kind), string(state)).Observe(card.end(string(state), false))
	}
}

func (t *toolCall) onStep(step tools.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if step.Status == tools.Running {
		t.run = t.begin(toolMark, "run")
	}
}

func (t *toolCall) end(step tools.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endCard(approval.Cancelled) // the database failed under it
	outcome := string(step.Status)
	var ran float64
	switch {
	case !step.Finished():
		endSpan(t.span, "repeated", false)
		return
	case t.run == nil:
		outcome = string(approval.NotRun)
		t.drawing.open(toolMark, t.name).close(outcome)
	default:
		ran = t.run.end(outcome, step.Status != tools.Succeeded)
	}
	t.observer.tools.WithLabelValues(outcome).Observe(ran)
	endSpan(t.span, outcome, t.run != nil && step.Status != tools.Succeeded)
}
