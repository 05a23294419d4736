package realtime

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// An agent may run on another node. So a stop is asked for in the database, and is
// acknowledged only when the agent's own node has stored that it ended.

const (
	// stopPoll is how often either side looks for itself, in case the bus lost the wake-up.
	stopPoll = 2 * time.Second
	// stopPatience is longer than it takes to notice a dead node.
	stopPatience = time.Minute
)

// StopActivity stops an agent and those that it delegated to. Once it returns, none of them sends anything.
func (e *Engine) StopActivity(ctx context.Context, learner auth.Learner, id string) (Activity, error) {
	a, err := e.activity(ctx, learner, id)
	if err != nil {
		return a, err
	}
	err = e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error { return e.askToStop(ctx, tx, a.threadID, `id = $2`, id) })
	if err == nil {
		err = e.awaitStops(ctx, a.threadID)
	}
	if err != nil {
		return a, err
	}
	return e.activity(ctx, learner, id)
}

// stopAgents stops all of a thread's plans and agents, and waits for the outcome of each tool that they have sent.
func (e *Engine) stopAgents(ctx context.Context, learner auth.Learner, threadID string) error {
	err := e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		plans, err := findPlans(ctx, tx, `thread_id = $1 AND status = 'running'`, threadID)
		for _, p := range plans {
			if err == nil {
				_, err = e.changePlan(ctx, tx, threadID, p.ID, haltPlan)
			}
		}
		if err != nil {
			return err
		}
		return e.askToStop(ctx, tx, threadID, `TRUE`)
	})
	if err == nil {
		err = e.awaitStops(ctx, threadID)
	}
	if err != nil {
		return err
	}
	return e.awaitNone(ctx, threadID, stopPatience+e.Limits.ToolRunTime, `tool_calls WHERE thread_id = $1 AND activity_id <> '' AND status IN ('waiting', 'running')`)
}

// askPlansToStop is for the running plans of the matching learners, and returns their threads.
// Ending conversations is not enough: between two of its steps a plan has none.
func (e *Engine) askPlansToStop(ctx context.Context, workspace string, match func(auth.Learner) bool) (threads []string, _ error) {
	type build struct{ id, starter string }
	builds, err := store.All(ctx, e.DB, func(b *build) []any { return []any{&b.id, &b.starter} },
		`SELECT id, starter FROM plans WHERE workspace = $1 AND status = 'running'`, workspace)
	for _, b := range builds {
		var starter auth.Learner
		if json.Unmarshal([]byte(b.starter), &starter) == nil && match(starter) {
			p, stopErr := e.askPlanToStop(ctx, starter, b.id)
			threads, err = append(threads, p.threadID), errors.Join(err, stopErr)
		}
	}
	return threads, err
}

// askToStop marks those of a thread's activities that are at work and match. which's arguments start at $2.
func (e *Engine) askToStop(ctx context.Context, tx *store.Tx, threadID, which string, args ...any) error {
	ids, err := store.Texts(ctx, tx,
		`UPDATE activities SET stop_asked = TRUE WHERE thread_id = $1 AND `+atWork+` AND `+which+` RETURNING id`, append([]any{threadID}, args...)...)
	for _, id := range ids {
		tx.OnCommit(func() { e.Bus.Wake(id) })
	}
	return err
}

// wanted reports whether an activity should go on. One that was erased, or closed as a dead node's, should not.
func (e *Engine) wanted(id string) bool {
	found, err := findActivities(context.Background(), e.DB, `id = $1 AND NOT stop_asked AND `+atWork, id)
	return err != nil || len(found) > 0
}

func (e *Engine) awaitStops(ctx context.Context, threadID string) error {
	return e.awaitNone(ctx, threadID, stopPatience, `activities WHERE thread_id = $1 AND stop_asked AND `+atWork)
}

// awaitNone waits until a query of one thread finds no rows.
func (e *Engine) awaitNone(ctx context.Context, threadID string, patience time.Duration, rows string) error {
	changes := e.Bus.Subscribe(0, threadID)
	defer changes.Close()
	for giveUp := time.After(patience); ; {
		var left bool
		if err := e.DB.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+rows+`)`, threadID).Scan(&left); err != nil || !left {
			return err
		}
		select {
		case <-changes.Changed:
		case <-time.After(stopPoll):
		case <-giveUp:
			return fault.New(fault.Unavailable, "an agent has been asked to stop, but has not yet confirmed it; try again")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
