package tools

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/store"
)

// ErrRepeated means that the provider's call id has been through the gate before.
var ErrRepeated = errors.New("the tool call was already handled")

func stepFields(s *Step) []any {
	return []any{&s.ID, &s.Seq, &s.ModelName, &s.Connector, &s.Tool, (*[]byte)(&s.Arguments), &s.Permit, &s.Status, &s.Result}
}

const (
	selectCalls = `SELECT id, seq, model_name, connector, tool, arguments, permit, status, result FROM tool_calls WHERE `
	selectSteps = selectCalls + `thread_id = $1 AND activity_id = '' `
)

// ActivitySteps returns an agent's steps, oldest first. They are not among its thread's own.
func (g *Gate) ActivitySteps(ctx context.Context, activityID string) ([]Step, error) {
	return store.All(ctx, g.db, stepFields, selectCalls+`activity_id = $1 AND activity_id <> '' ORDER BY id`, activityID)
}

// StepsBetween returns up to limit of a thread's steps with after < Seq <= upTo, by Seq.
func (g *Gate) StepsBetween(ctx context.Context, threadID string, after, upTo int64, limit int) ([]Step, error) {
	return store.All(ctx, g.db, stepFields, selectSteps+`AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4`, threadID, after, upTo, limit)
}

// LatestSteps returns up to limit of a thread's steps, newest first.
func (g *Gate) LatestSteps(ctx context.Context, threadID string, limit int) ([]Step, error) {
	return store.All(ctx, g.db, stepFields, selectSteps+`ORDER BY id DESC LIMIT $2`, threadID, limit)
}

// claim stores a new step. The database lets only one through for each call id.
func (g *Gate) claim(ctx context.Context, caller Caller, providerCallID string, step Step) error {
	return g.db.WriteFor(ctx, caller.Learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		seq, err := g.announce(ctx, tx, caller.ThreadID)
		if err != nil {
			return err
		}
		n, err := tx.Change(ctx, `INSERT INTO tool_calls (id, workspace, learner, thread_id, seq, scope, provider_call_id,
				model_name, connector, tool, arguments, permit, status, decision, outcome, result, created_at, updated_at, email, assistant, activity_id, outside_agent)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, '', $12, '', $12, '', $13, $13, $14, $15, $16, $17) ON CONFLICT (scope, provider_call_id) DO NOTHING`,
			step.ID, caller.Learner.Workspace, caller.Learner.ID, caller.ThreadID, seq, caller.Scope, providerCallID,
			step.ModelName, step.Connector, step.Tool, string(step.Arguments), step.Status, store.Now().UnixMicro(),
			caller.Learner.Email, caller.Assistant, caller.ActivityID, caller.Learner.OutsideAgent)
		if err != nil || n == 0 {
			return cmp.Or(err, ErrRepeated)
		}
		return g.node.Own(ctx, tx, "tool_calls", step.ID)
	})
}

// update stores a step's new form. permit is what allows it, even if it was never sent.
// A step that has been closed, as an orphan, stays so: that is what stops a node that was taken for dead.
func (g *Gate) update(ctx context.Context, tx *store.Tx, threadID string, step Step, permit string) error {
	seq, err := g.announce(ctx, tx, threadID)
	// Nothing is sent for a thread that has been deleted, but the audit log still gets the ending.
	if deleted := errors.Is(err, sql.ErrNoRows); err != nil && !(deleted && step.Finished()) {
		return err
	}
	outcome := string(step.Status)
	if step.Permit == "" {
		outcome = string(approval.NotRun)
	}
	withoutCard, _, _ := strings.Cut(cmp.Or(permit, "refused"), ":")
	updated, err := tx.Change(ctx, `UPDATE tool_calls SET seq = $2, permit = $3, status = $4, result = $5, updated_at = $6, outcome = $7,
		decision = COALESCE((SELECT COALESCE(NULLIF(decision, ''), state) FROM approvals WHERE id = $1), $8)
		WHERE id = $1 AND status IN ('waiting', 'running')`,
		step.ID, seq, step.Permit, step.Status, step.Result, store.Now().UnixMicro(), outcome, withoutCard)
	if err == nil && updated == 0 {
		return cluster.ErrExpelled
	}
	return err
}

// announce numbers a change within its thread, if it has one, and wakes the thread's listeners.
func (g *Gate) announce(ctx context.Context, tx *store.Tx, threadID string) (int64, error) {
	if threadID == "" {
		return 0, nil
	}
	tx.OnCommit(func() { g.bus.Wake(threadID) })
	return tx.NextSeq(ctx, threadID)
}

// Step returns a step that belongs to no thread.
func (g *Gate) Step(ctx context.Context, id string) (Step, error) {
	return store.First(store.All(ctx, g.db, stepFields, selectSteps+`AND id = $2`, "", id))
}
