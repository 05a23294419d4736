package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
)

// Gate is what every tool call passes through.
type Gate struct {
	// Rules is set, before the first call, if another node can change them.
	Rules Rules
	// Watch may be set before the first call.
	Watch Watcher

	node      *cluster.Node
	db        *store.DB
	bus       *bus.Bus
	approvals *approval.Service
	limits    config.Limits
	log       *slog.Logger

	abandoned context.Context
	abandon   context.CancelFunc
}

// Watcher is shown each call as it arrives, and may wrap its caller's OnApproval and OnStep.
// The step has no Connector if the model made the tool up. done gets the step as it was left.
type Watcher func(ctx context.Context, caller *Caller, step Step) (done func(Step))

// NewGate returns a gate that asks through approvals.
func NewGate(db *store.DB, b *bus.Bus, approvals *approval.Service, limits config.Limits, log *slog.Logger) *Gate {
	abandoned, abandon := context.WithCancel(context.Background())
	return &Gate{node: approvals.Node, db: db, bus: b, approvals: approvals, limits: limits, log: log, abandoned: abandoned, abandon: abandon}
}

// Abandon stops waiting for the tools that are running; their outcome becomes unknown.
func (g *Gate) Abandon() { g.abandon() }

// Caller is the conversation that a tool call comes from.
type Caller struct {
	Learner   auth.Learner
	Assistant string
	ThreadID  string // empty in an unbound call
	CallID    string // empty in text chat
	approval.Origin
	// Scope is the provider session, within which call ids are unique.
	Scope string
	// Offered is what the model was shown.
	Offered *Toolset
	// Window is how long the learner has to answer a card.
	Window time.Duration
	// LastSaid is the learner's latest message, if there is one.
	LastSaid string
	// NthInTurn counts the tool calls since the learner last said something.
	NthInTurn int
	// Present returns once the learner's connection is up, or with ctx's cause.
	Present func(ctx context.Context) error
	// OnApproval and OnStep see each change before the step's last, which Run returns.
	// OnApproval also sees the tool's questions, one at a time and on any goroutine.
	OnApproval func(approval.Approval)
	OnStep     func(Step)
}

// Run checks a call, waits for approval if it needs one, runs the tool once and
// records it all under stepID. The step that it returns is final.
//
// Ending ctx stops a call that has not been sent, and ctx's cause is given as the
// reason. One that has been sent finishes. The only error is ErrRepeated.
func (g *Gate) Run(ctx context.Context, caller Caller, stepID string, call llm.ToolCall) (Step, error) {
	const longestName = 256
	caller.Requester = cmp.Or(caller.Requester, caller.Learner.OutsideAgent)
	name := Shorten(call.Name, longestName)
	p := &passage{gate: g, caller: caller, tool: caller.Offered.byName[call.Name],
		step: Step{ID: stepID, ModelName: name, Tool: name, Arguments: json.RawMessage(`{}`), Status: Waiting}}
	refusal := p.check(call.Arguments)
	if g.Watch != nil {
		done := g.Watch(ctx, &p.caller, p.step)
		defer func() { done(p.step) }()
	}

	err := g.claim(ctx, caller, call.ID, p.step)
	switch {
	case errors.Is(err, ErrRepeated):
		return Step{}, err
	case err != nil:
		p.step.Status, p.step.Result = Failed, p.unrecorded(err).Error()
		if errors.Is(err, store.ErrInDoubt) {
			p.mend(approval.NotRun)
		}
		return p.step, nil
	case refusal != nil:
		return p.finish(ctx, Failed, approval.NotRun, fmt.Sprintf("The call was refused: %v.", refusal)), nil
	}
	caller.OnStep(p.step)
	if err := p.refresh(ctx); err != nil {
		return p.finish(ctx, Failed, approval.NotRun, err.Error()), nil
	}
	ctx, release := p.tool.connector.whileInService(ctx)
	defer release()
	p.arguments = p.step.Arguments
	if preparer, ok := p.tool.connector.Source.(Preparer); ok && p.gated {
		request := p.request(ctx, nil)
		defer preparer.Release(context.WithoutCancel(ctx), request)
		if p.arguments, err = preparer.Prepare(ctx, request); err != nil {
			return p.finish(ctx, Failed, approval.NotRun, err.Error()), nil
		}
	}
	if err := p.seekPermit(ctx); err != nil {
		return p.finish(ctx, Failed, approval.NotRun, err.Error()), nil
	}
	return p.send(ctx), nil
}

// Reason is a sentence that tells the learner and the model why nothing ran.
type Reason string //nolint:errname // it is read as a sentence, not handled as a fault

func (r Reason) Error() string { return string(r) }
