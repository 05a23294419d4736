package tools

import (
	"context"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/store"
)

// openStep is a step that is stored as waiting or running.
type openStep struct {
	Step
	threadID string
}

func openSteps(ctx context.Context, tx *store.Tx, where, arg string) ([]openStep, error) {
	return store.All(ctx, tx, func(s *openStep) []any { return []any{&s.ID, &s.threadID, &s.Permit, &s.Status} },
		`SELECT id, thread_id, permit, status FROM tool_calls WHERE status IN ('waiting', 'running') AND `+where, arg)
}

// Recover closes the steps and approvals that a dead node left open.
func (g *Gate) Recover(ctx context.Context, tx *store.Tx, node string) error {
	reason := "The server restarted."
	if g.node.Several() {
		reason = "The server that held it stopped."
	}
	if err := g.approvals.Recover(ctx, tx, node, reason); err != nil {
		return err
	}
	open, err := openSteps(ctx, tx, `node = $1`, node)
	for _, s := range open {
		if s.Result = reason; s.Status == Running {
			s.Status = Unknown
		} else {
			s.Status = Failed
		}
		if err == nil {
			err = g.update(ctx, tx, s.threadID, s.Step, s.Permit)
		}
	}
	return err
}

// mend stores the step's ending once the database is back. The model is not kept waiting for that.
func (p *passage) mend(run approval.Run) {
	g, step, permit := p.gate, p.step, p.permit
	g.node.Mend(p.caller.Learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		if err := g.approvals.Conclude(ctx, tx, step.ID, run, step.Result); err != nil {
			return err
		}
		open, err := openSteps(ctx, tx, `id = $1`, step.ID)
		if len(open) == 0 {
			return err
		}
		return g.update(ctx, tx, open[0].threadID, step, permit)
	})
}
