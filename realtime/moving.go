package realtime

import (
	"context"
	"time"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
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
