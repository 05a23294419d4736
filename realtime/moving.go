package realtime

import (
	"context"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// A call moves by its client placing another that continues it. That is allowed
// only if no node knows of the first, so a call that was ended on purpose while
// its client was out of reach stays ended.

// endRemembered outlasts a client's tries to get its call back.
const endRemembered = 2 * time.Minute

var errNotLost = fault.New(fault.Conflict, "the call to continue was not lost: it is still live, it was ended, or its thread has a newer call")

func (c *conversation) movable() bool { return c.threadID != "" && c.engine.Node.Several() }

// move ends the conversation because of this node, and has its call go on at another.
func (c *conversation) move(message string) {
	c.end(endShutdown, message)
	c.ending.Move = c.movable()
}

// WillFollow says that the client places a new call when it is asked to move.
func (h *Call) WillFollow() { h.do(func(c *conversation) { c.call.follows = true }) }

// rememberEnd needs e.mu.
func (e *Engine) rememberEnd(id string) {
	e.endedCalls[id] = true
	time.AfterFunc(endRemembered, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.endedCalls, id)
	})
}

// continuation is a request to go on with a lost call.
type continuation struct{ CallID, ThreadID string }

// forbids reports that the call is live or was ended, or that the learner has placed another since.
func (e *Engine) forbids(next continuation) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.byThread[next.ThreadID]; c != nil && e.calls[c.id] != nil && e.calls[c.id].continues != next.CallID {
		return true
	}
	return e.calls[next.CallID] != nil || e.endedCalls[next.CallID]
}

// checkLost waits for a node that does not answer to be found dead.
func (e *Engine) checkLost(ctx context.Context, next continuation) error {
	if e.forbids(next) {
		return errNotLost
	}
	node, err := cluster.Find(ctx, e.on.forbids, next)
	if node != "" {
		return errNotLost
	}
	return err
}

// transfer is a plan's step that a draining node has claimed but not begun.
type transfer struct {
	From, ThreadID string
	Activity       Activity
	Inputs         []string
	Learner        wholeLearner
}

// wholeLearner is auth.Learner with nothing left out of its JSON.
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
