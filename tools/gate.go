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

const connectorRefused = "The connector could not take the request: %v."

// passage is one call on its way through the gate.
type passage struct {
	gate   *Gate
	caller Caller
	tool   *tool
	gated  bool
	step   Step
	// unsure: the database failed, so what it holds of the call is not known.
	unsure bool
	permit string // becomes the step's when the request is sent
	// arguments are what the card shows and the source gets: the step's, unless they were prepared.
	arguments json.RawMessage
}

const (
	permitFree     = "free"
	permitApproval = "approval"
	permitGrant    = "grant:"
)

func (p *passage) check(arguments []byte) error {
	if p.tool == nil {
		return errors.New("there is no such tool")
	}
	limits := p.gate.limits
	p.step.Connector, p.step.Tool = p.tool.connector.Name, p.tool.Name
	clean, err := cleanArguments(arguments, int(limits.ToolArguments), limits.JSONDepth)
	if err != nil {
		return err
	}
	p.step.Arguments = clean
	if p.caller.NthInTurn > limits.ToolCallsPerTurn {
		return fmt.Errorf("it is past the limit of %d tool calls per turn", limits.ToolCallsPerTurn)
	}
	return p.tool.validate(clean)
}

// refresh applies the admin's rules as they are now.
func (p *passage) refresh(ctx context.Context) (err error) {
	if p.tool, p.gated, err = p.tool.current(ctx, p.caller.Learner); err == nil && p.gated && p.permit == permitFree {
		return Reason("The tool now needs approval.")
	}
	return err
}

// ready waits until the learner is there, and checks that the rules still allow the call.
func (p *passage) ready(ctx context.Context) error {
	if err := p.caller.Present(ctx); err != nil {
		return err
	}
	return p.refresh(ctx)
}

func (p *passage) subject() approval.Subject {
	return approval.Subject{Learner: p.caller.Learner, ThreadID: p.caller.ThreadID,
		Connector: p.step.Connector, Tool: p.step.Tool, Fingerprint: p.tool.fingerprint()}
}

func (p *passage) card(arguments json.RawMessage) approval.Request {
	return approval.Request{ID: p.step.ID, Subject: p.subject(), Origin: p.caller.Origin, CallID: p.caller.CallID, Window: p.caller.Window,
		Arguments: arguments, EachTime: p.tool.connector.EachTime}
}

func (p *passage) request(ctx context.Context, clock *runClock) Request {
	return Request{Learner: p.caller.Learner, Caller: &p.caller, StepID: p.step.ID, Tool: p.step.Tool, Arguments: p.arguments, Ask: p.asker(ctx, clock)}
}

// seekPermit finds what allows the call, asking the learner if nothing does.
func (p *passage) seekPermit(ctx context.Context) error {
	if !p.gated {
		p.permit = permitFree
		return nil
	}
	grant, err := p.gate.approvals.Granted(context.WithoutCancel(ctx), p.subject())
	if err != nil {
		return p.unrecorded(err)
	}
	if grant != "" && !p.tool.connector.EachTime {
		p.permit = permitGrant + grant
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if vetter, ok := p.tool.connector.Source.(Vetter); ok {
		if err := vetter.Ready(ctx, p.caller.Learner); err != nil {
			return Reason(fmt.Sprintf(connectorRefused, err))
		}
	}
	const longestDescription = 1024
	request := p.card(p.arguments)
	request.Description = Shorten(p.tool.Description, longestDescription)
	card, err := p.gate.approvals.Ask(ctx, request, p.caller.OnApproval)
	switch {
	case errors.Is(err, approval.ErrTooManyPending):
		return Reason(fmt.Sprintf("The call was refused: %v.", err))
	case err != nil:
		return p.unrecorded(err)
	case card.State == approval.Approved:
		// What runs is what the record holds.
		p.permit, p.arguments = permitApproval, card.Arguments
		return nil
	case card.State == approval.Denied:
		return Reason("The request was denied.")
	case card.State == approval.Expired:
		return Reason("The request timed out with no answer.")
	default:
		return Reason("The request was cancelled. " + card.Reason)
	}
}

// send runs the tool. Until commit, ctx can still stop it; afterwards only the
// time limit or Abandon can.
func (p *passage) send(ctx context.Context) Step {
	if err := p.ready(ctx); err != nil {
		return p.finish(ctx, Failed, approval.NotRun, err.Error())
	}
	limit := p.gate.limits.ToolRunTime
	if own := p.tool.connector.Timeout; own > 0 {
		limit = min(limit, own)
	}
	running := startClock(context.WithoutCancel(ctx), limit)
	stop := running.stop
	defer stop()
	defer context.AfterFunc(p.gate.abandoned, stop)()
	detach := context.AfterFunc(ctx, stop)
	defer detach()

	var refused error
	request := p.request(ctx, running)
	request.Commit = func() error {
		refused = p.underLatestRules(ctx, func(stillLatest check) error { return p.commit(ctx, detach, stillLatest) })
		return refused
	}
	output, err := p.tool.connector.Source.Run(running, request)
	_, notRun := errors.AsType[*NotRunError](err)
	sent := p.step.Permit != ""
	switch {
	case refused != nil:
		return p.finish(ctx, Failed, approval.NotRun, refused.Error())
	case !sent && ctx.Err() != nil:
		return p.finish(ctx, Failed, approval.NotRun, context.Cause(ctx).Error())
	case !sent || notRun:
		p.step.Permit = ""
		return p.finish(ctx, Failed, approval.Failed, fmt.Sprintf(connectorRefused, err))
	case err != nil && errors.Is(running.Err(), context.DeadlineExceeded):
		return p.finish(ctx, Unknown, approval.Unknown, fmt.Sprintf("The tool gave no answer within the limit of %v.", limit))
	case err != nil && running.Err() != nil:
		return p.finish(ctx, Unknown, approval.Unknown, "The server shut down before the tool answered.")
	case err != nil:
		return p.finish(ctx, Unknown, approval.Unknown, fmt.Sprintf("The tool's answer was lost: %v.", err))
	case output.Failed:
		return p.finish(ctx, Failed, approval.Failed, output.Text)
	default:
		return p.finish(ctx, Succeeded, approval.Succeeded, output.Text)
	}
}

// commit is the last check, made when the source is about to send. Once it has
// stored the step as running, the request counts as sent, even after a crash.
func (p *passage) commit(ctx context.Context, detach func() bool, stillLatest check) error {
	if p.step.Permit != "" {
		return Reason("The request was already sent once.")
	}
	if err := p.ready(ctx); err != nil {
		return err
	}
	if p.permit != permitFree && p.permit != permitApproval {
		if grant, err := p.gate.approvals.Granted(context.WithoutCancel(ctx), p.subject()); err != nil {
			return p.unrecorded(err)
		} else if grant == "" {
			return Reason("The approval for this conversation was revoked.")
		}
	}
	started := p.step
	started.Status, started.Permit = Running, p.permit
	// The wait for the database can be long, so a hang-up is looked for at its end.
	var stopped error
	err := p.record(ctx, started, approval.Running, func(writing context.Context, tx *store.Tx) error {
		if err := stillLatest(writing, tx); err != nil {
			return err
		}
		detach()
		stopped = context.Cause(ctx)
		return stopped
	})
	switch {
	case stopped != nil:
		return stopped
	case errors.Is(err, errOldRules):
		return err
	case err != nil:
		return p.unrecorded(err)
	}
	p.step = started
	p.caller.OnStep(started)
	return nil
}

func (p *passage) finish(ctx context.Context, status Status, run approval.Run, result string) Step {
	p.step.Status, p.step.Result = status, Shorten(result, int(p.gate.limits.ToolResultModel))
	if p.unsure {
		p.mend(run)
	} else if err := p.record(ctx, p.step, run, unchecked); errors.Is(err, store.ErrAway) {
		p.mend(run)
	} else if err != nil {
		p.gate.log.Error("a tool call's outcome could not be stored", "step", p.step.ID, "status", status, "error", err)
	}
	return p.step
}

// record stores the step and, if it was approved by card, the approval's run,
// together, unless veto fails once the transaction has begun.
func (p *passage) record(ctx context.Context, step Step, run approval.Run, veto check) error {
	var card approval.Approval
	err := p.gate.db.WriteFor(ctx, p.caller.Learner.Key(), func(ctx context.Context, tx *store.Tx) (err error) {
		if err := veto(ctx, tx); err != nil {
			return err
		}
		if p.permit == permitApproval {
			if card, err = p.gate.approvals.RecordRun(ctx, tx, p.caller.Learner, step.ID, run, step.Result); err != nil {
				return err
			}
		}
		return p.gate.update(ctx, tx, p.caller.ThreadID, step, p.permit)
	})
	if err == nil && p.permit == permitApproval {
		p.caller.OnApproval(card)
	}
	return err
}

// unrecorded is the reason given when the database fails: what cannot be recorded does not run.
func (p *passage) unrecorded(err error) error {
	p.gate.log.Error("a tool call was stopped because the database failed", "step", p.step.ID, "error", err)
	p.unsure = errors.Is(err, store.ErrAway)
	return Reason("The server could not store the request.")
}
