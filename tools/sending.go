package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/store"
)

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

// Rules keeps in memory what a workspace's admins allow.
type Rules interface {
	// Version is that of the workspace's row when memory last agreed with it.
	Version(workspace string) int64
	CatchUp(ctx context.Context, workspace string) error
}

var errOldRules = errors.New("the rules have changed on another node")

// check can still refuse a write once its transaction has begun.
type check func(context.Context, *store.Tx) error

func unchecked(context.Context, *store.Tx) error { return nil }

// underLatestRules has commit judge the call again if its transaction shows that
// this node's rules were out of date. So a missed wake-up never lets a tool through.
func (p *passage) underLatestRules(ctx context.Context, commit func(stillLatest check) error) error {
	rules, workspace := p.gate.Rules, p.caller.Learner.Workspace
	if rules == nil {
		return commit(unchecked)
	}
	const tries = 10
	for range tries {
		known := rules.Version(workspace)
		err := commit(func(ctx context.Context, tx *store.Tx) error {
			var stored int64
			if err := tx.QueryRowContext(ctx, `SELECT version FROM workspaces WHERE name = $1`, workspace).Scan(&stored); err != nil || stored == known {
				return err
			}
			return errOldRules
		})
		if !errors.Is(err, errOldRules) {
			return err
		}
		if err := rules.CatchUp(context.WithoutCancel(ctx), workspace); err != nil {
			return p.unrecorded(err)
		}
	}
	return Reason("An admin was changing the rules at that moment.")
}
