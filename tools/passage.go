package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/store"
)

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

func (p *passage) request(ctx context.Context, clock *runClock) Request {
	return Request{Learner: p.caller.Learner, Caller: &p.caller, StepID: p.step.ID, Tool: p.step.Tool, Arguments: p.arguments, Ask: p.asker(ctx, clock)}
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
