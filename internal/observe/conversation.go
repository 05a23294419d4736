package observe

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

// Kind is what a conversation began as.
type Kind string

// The kinds.
const (
	Call  Kind = "call"
	Reply Kind = "reply"
	Agent Kind = "agent"
)

// Subject is the conversation that is observed.
type Subject struct {
	Kind      Kind
	ID        string
	Learner   auth.Learner
	Assistant string
	// Frames counts a call's audio.
	Frames func() media.Stats
}

// Status is how a conversation stands.
type Status struct {
	// Answering: the learner hears or reads a reply, or has a card. Idle: it is their turn.
	Answering, Idle bool
	// The rest is a call's. Transport and Provider are empty while none is connected.
	Transport, Provider string
	// Voice is the provider's place in the failover order.
	Voice int
}

// Conversation observes one. Its loop is the only one to report.
type Conversation struct {
	observer *Observer
	kind     Kind
	began    time.Time
	span     trace.Span
	// drawing is the timeline that its tools go on: its own, or that of the call that it works for.
	drawing *recording
	call    *call // nil unless it is a call that has not ended
	status  Status

	mu   sync.Mutex // for those who read turn off the loop
	turn *turn
}

// turn lasts from the end of what the learner said until it is their turn again.
type turn struct {
	span     trace.Span
	began    time.Time
	mark     mark
	answered bool
}

// Begin starts to observe a conversation. from is the context of the one that delegated it, if any.
func (o *Observer) Begin(from context.Context, s Subject) *Conversation {
	parent, drawing := scopeOf(from)
	c := &Conversation{observer: o, kind: s.Kind, began: time.Now(), drawing: drawing,
		span: o.span(parent, string(s.Kind), append(whose(s.Learner, s.Assistant), attribute.String("sayso.conversation.id", s.ID))...)}
	o.live.WithLabelValues(string(s.Kind)).Inc()
	if s.Kind == Call {
		c.drawing, c.call = o.record(s, c.span), &call{}
		o.transports.WithLabelValues(noTransport).Inc()
	}
	return c
}

// Around returns a context whose tool calls and agents count as the conversation's.
func (c *Conversation) Around(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeKey{}, c)
}

func (c *Conversation) inside() (trace.Span, *recording) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		return c.turn.span, c.drawing
	}
	return c.span, c.drawing
}

// Turn reports that the learner has just finished "speech" or "typing".
func (c *Conversation) Turn(input string) {
	c.endTurn()
	c.status.Answering = false // whatever was playing has been cut
	t := &turn{span: c.observer.span(c.span, "turn", attribute.String("sayso.input", input)), began: time.Now()}
	if c.call != nil {
		t.mark, c.call.turnTaken = c.drawing.open(turnMark, input), true
	}
	c.setTurn(t)
}

func (c *Conversation) setTurn(t *turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turn = t
}

func (c *Conversation) endTurn() {
	t := c.turn
	if t == nil {
		return
	}
	outcome := "answered"
	if !t.answered {
		outcome = "unanswered"
		t.mark.close(outcome)
	}
	endSpan(t.span, outcome, false)
	c.setTurn(nil)
}

// Show takes the status after each step of the loop.
func (c *Conversation) Show(now Status) {
	was := c.status
	if now == was {
		return
	}
	c.status = now
	if c.call != nil {
		c.showCall(was, now)
	}
	switch {
	case now.Answering && !was.Answering:
		c.answer()
	case now.Idle && !was.Idle:
		c.endTurn()
	}
}

// answer ends the learner's wait.
func (c *Conversation) answer() {
	waited, mode := time.Since(c.began), "text"
	if c.call != nil {
		mode = "voice"
	}
	if t := c.turn; t != nil && !t.answered {
		t.answered, waited = true, time.Since(t.began)
		t.mark.close("answered")
		t.span.SetAttributes(attribute.Int64("sayso.delay_ms", waited.Milliseconds()))
		c.observer.turns.WithLabelValues(mode).Observe(waited.Seconds())
	} else if c.call != nil && c.call.turnTaken {
		return // a late answer, whose wait is not known
	}
	if c.call != nil && !c.call.sounded {
		c.call.sounded = true
		c.observer.firstSound.Observe(waited.Seconds())
		c.drawing.note(func(s *CallSummary) { s.FirstSoundMS = new(waited.Milliseconds()) })
	}
}

// Failed reports that a provider's session or reply failed. Any goroutine may call it.
func (c *Conversation) Failed(provider string, err error) {
	// Of several text models, all but the last were reported as they failed.
	if several, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err); ok {
		all := several.Unwrap()
		err = all[len(all)-1]
	}
	cause := "other"
	if known, ok := errors.AsType[*upstream.Error](err); ok {
		provider, cause = known.Provider, cmp.Or(known.Cause.Code(), cause)
	}
	c.observer.failures.WithLabelValues(provider, cause).Inc()
	c.span.AddEvent("provider failed", trace.WithAttributes(attribute.String("sayso.provider", provider), attribute.String("sayso.cause", cause)))
	c.drawing.open(failureMark, provider).close(cause)
}

// Model reports the failures that another of an assistant's text models covers for.
func (c *Conversation) Model(model llm.Model) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		return model.Stream(llm.WithFailovers(ctx, func(err error) {
			c.Failed("text model", err)
			c.observer.failovers.WithLabelValues("model").Inc()
		}), req, onText)
	})
}

// End reports that the loop is gone, with its tools and agents.
func (c *Conversation) End(reason string) {
	c.endTurn()
	c.observer.live.WithLabelValues(string(c.kind)).Dec()
	switch c.kind {
	case Call:
		c.drawing.finish()
	case Agent:
		c.observer.agents.WithLabelValues(reason).Observe(time.Since(c.began).Seconds())
	case Reply:
	}
	endSpan(c.span, reason, reason == "error" || reason == "provider_failed")
}
