package realtime

import (
	"context"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/store"
)

// transfer is a plan's step that a draining node has claimed but not begun.
type transfer struct {
	From, ThreadID string
	Activity       Activity
	Inputs         []string
	Learner        wholeLearner
}

// wholeLearner is auth.Learner with nothing left out of its JSON. The conversions stop
// compiling when that gains a field, so a step cannot shed a restriction on its way.
type wholeLearner struct {
	Workspace, ID             string
	Role                      auth.Role
	Email, Name, Site, Course string
	Script                    bool
	Terms                     *auth.Terms
	OutsideAgent              string
	Delegated                 bool
}

// runStep works on a plan's step, or passes it on if this node is draining.
func (e *Engine) runStep(a *agent) {
	var node string
	if e.Draining() {
		ctx, cancel := context.WithTimeout(context.Background(), glance)
		node, _ = cluster.Find(ctx, e.on.takesCalls, struct{}{})
		cancel()
	}
	if node == "" {
		e.work(context.Background(), a)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*glance)
	defer cancel()
	if _, err := e.on.adopt.On(ctx, node, transfer{e.Node.ID(), a.threadID, a.Activity, a.inputs, wholeLearner(a.learner)}); err != nil {
		e.conclude(a, endShutdown, restarting) // it may have been taken, so it must not also run here
	}
}

func (e *Engine) adopt(ctx context.Context, t transfer) error {
	a := e.newAgent(auth.Learner(t.Learner), t.ThreadID, t.Activity.Assistant, t.Activity.Task)
	a.ID, a.PlanID, a.PlanStep, a.inputs = t.Activity.ID, t.Activity.PlanID, t.Activity.PlanStep, t.Inputs
	return e.DB.WriteFor(ctx, a.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		err := tx.QueryRowContext(ctx, `UPDATE activities SET node = $1 WHERE id = $2 AND node = $3 AND `+atWork+` RETURNING 1`,
			e.Node.ID(), a.ID, t.From).Scan(new(int))
		if err != nil {
			return err
		}
		tx.OnCommit(func() { e.launch(a) })
		return e.Node.Fence(ctx, tx)
	})
}
