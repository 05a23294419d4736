package realtime

import (
	"context"
	"time"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/tools"
)

const (
	drainTick = 100 * time.Millisecond
	// movesPerTick keeps a full node's calls from all arriving at the others at once.
	movesPerTick = 10
	// lull is how long nobody has spoken before a call is moved.
	lull = time.Second
	// drainNotice is the shortest drain, in which a load balancer can see that the node is not ready.
	drainNotice = 2 * time.Second
	// lastApprovals is the time, after the grace period, for what was approved to be sent.
	lastApprovals = 2 * time.Second

	restarting = "The server is restarting."
)

// Draining reports whether the node has stopped taking calls and messages.
func (e *Engine) Draining() bool { return e.draining.Load() }

// Busy reports whether a conversation or a plan's step is under way on this node.
func (e *Engine) Busy() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.byLearner) > 0 || e.launched.Load() > 0
}

// Drain takes no more calls or messages, and gives what is under way until grace
// ends to finish or move. It returns early if no other node can take calls. busy
// reports work that is not a conversation's. Close follows it.
func (e *Engine) Drain(grace time.Duration, busy func() bool) {
	e.draining.Store(true)
	if !e.othersTakeCalls() {
		return
	}
	e.Log.Info("draining", "grace", grace.String())
	began := time.Now()
	idle := func() bool { return !e.Busy() && !busy() }
	for checked := began; time.Since(began) < grace; time.Sleep(drainTick) {
		if time.Since(began) >= drainNotice && idle() {
			return
		}
		if time.Since(checked) >= time.Second && grace-time.Since(began) > glance {
			if checked = time.Now(); !e.othersTakeCalls() {
				return
			}
		}
		e.moveQuietCalls()
	}

	// Cards are withdrawn before their conversations end, so that an approval which wins the race still runs.
	e.inEach((*conversation).leave)
	e.Approvals.Withdraw(tools.Reason(restarting))
	for giveUp := time.Now().Add(lastApprovals); !idle() && time.Now().Before(giveUp); time.Sleep(drainTick) {
		e.inEach((*conversation).leave)
	}
	e.inEach(func(c *conversation) { c.move(restarting) })
}

// othersTakeCalls gives a node that does not answer the benefit of the doubt.
func (e *Engine) othersTakeCalls() bool {
	ctx, cancel := context.WithTimeout(context.Background(), glance)
	defer cancel()
	node, err := cluster.Find(ctx, e.on.takesCalls, struct{}{})
	return node != "" || err != nil
}

func (e *Engine) takesCalls(struct{}) bool { return !e.Draining() && !e.isClosing() }

func (e *Engine) allConversations() (all []*conversation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, conversations := range e.byLearner {
		all = append(all, conversations...)
	}
	return all
}

// inEach has the loop of each conversation that has not ended run f, one after another.
func (e *Engine) inEach(f func(*conversation)) {
	for _, c := range e.allConversations() {
		_ = c.ask(func() error {
			f(c)
			return nil
		})
	}
}

func (e *Engine) moveQuietCalls() {
	moved := 0
	e.inEach(func(c *conversation) {
		if moved < movesPerTick && c.canMoveUnnoticed(time.Now()) {
			moved++
			c.move(restarting)
		}
	})
}

// canMoveUnnoticed: the client will follow, and no speech, card, tool or task would be cut short.
func (c *conversation) canMoveUnnoticed(now time.Time) bool {
	call := c.call
	return call != nil && call.follows && call.client != nil && c.movable() &&
		c.quiet(now) && !c.wantsReply() && !call.idleAt.IsZero() && now.Sub(call.silentSince) >= lull
}

// leave silences the model, and ends the conversation once no tool call is left to be sent.
func (c *conversation) leave() {
	c.dropLink()
	c.connectAt = time.Time{}
	if c.tasks > 0 || !c.allSent() {
		return
	}
	if c.call == nil && c.threadID != "" {
		c.notice("shutdown", "The server restarted before the reply was complete. Send a message to go on.")
	}
	c.move(restarting)
}
