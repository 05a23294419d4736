package realtime

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/tools"
)

// A conversation lives in one node's memory. A thread's lease, in the database,
// says on which; a call's is in Redis, and if that fails every node is asked.

const (
	// glance bounds a question to another node that is not worth a wait.
	glance = time.Second
	// takeover bounds the wait for another node to let go of a thread. It covers that node's death.
	takeover = 15 * time.Second
)

// methods are what nodes ask of each other's engines. Each also runs on its own node, with no network.
type methods struct {
	deliver     cluster.Method[delivery, receipt]
	stop        cluster.Method[string, struct{}]
	replace     cluster.Method[string, struct{}]
	state       cluster.Method[string, State]
	vacate      cluster.Method[owned, struct{}]
	hasCall     cluster.Method[string, bool]
	hangUp      cluster.Method[owned, struct{}]
	goOnInText  cluster.Method[owned, struct{}]
	hasPage     cluster.Method[owned, bool]
	closePage   cluster.Method[closedPage, struct{}]
	objection   cluster.Method[owned, tools.Reason]
	liveCalls   cluster.Method[string, []LiveCall]
	talkers     cluster.Method[string, []talker]
	endForAdmin cluster.Method[dismissal, []talker]
	takesCalls  cluster.Method[struct{}, bool]
	forbids     cluster.Method[continuation, bool]
	adopt       cluster.Method[transfer, struct{}]
}

// owned names a thread, call or page of the learner with a given Key.
type owned struct{ Learner, ID string }

func (e *Engine) handleNodes() {
	n := e.Node
	e.on = methods{
		deliver:     cluster.Handle(n, "deliver", e.deliverHere),
		stop:        cluster.Handle(n, "stop", command(e.stopHere)),
		replace:     cluster.Handle(n, "replace", command(e.replaceHere)),
		state:       cluster.Handle(n, "state", query(e.stateHere)),
		vacate:      cluster.Handle(n, "vacate", command(e.vacateHere)),
		hasCall:     cluster.Handle(n, "has-call", query(e.hasCall)),
		hangUp:      cluster.Handle(n, "hang-up", command(e.hangUpHere)),
		goOnInText:  cluster.Handle(n, "go-on-in-text", command(e.continueInTextHere)),
		hasPage:     cluster.Handle(n, "has-page", query(e.hasPage)),
		closePage:   cluster.Handle(n, "close-page", command(e.closePageHere)),
		objection:   cluster.Handle(n, "objection", query(e.objectionHere)),
		liveCalls:   cluster.Handle(n, "live-calls", query(e.liveCallsHere)),
		talkers:     cluster.Handle(n, "talkers", query(e.talkersHere)),
		endForAdmin: cluster.Handle(n, "end", e.endHere),
		takesCalls:  cluster.Handle(n, "takes-calls", query(e.takesCalls)),
		forbids:     cluster.Handle(n, "forbids-continuing", query(e.forbids)),
		adopt:       cluster.Handle(n, "adopt", command(e.adopt)),
	}
}

func command[In any](f func(context.Context, In) error) func(context.Context, In) (struct{}, error) {
	return func(ctx context.Context, in In) (struct{}, error) { return struct{}{}, f(ctx, in) }
}

func query[In, Out any](f func(In) Out) func(context.Context, In) (Out, error) {
	return func(_ context.Context, in In) (Out, error) { return f(in), nil }
}

// leaseThread gets a thread's lease. While another node has it, that node is given
// to elsewhere, which ends the wait by being done: there is then no lease.
func (e *Engine) leaseThread(ctx context.Context, threadID string, elsewhere func(node string) (done bool, _ error)) (*cluster.Lease, error) {
	if threadID == "" {
		return &cluster.Lease{Term: e.Node.Term(), Release: func() {}}, nil
	}
	for began, pause := time.Now(), time.Duration(0); time.Since(began) < takeover && ctx.Err() == nil; pause = min(2*pause+time.Millisecond, glance/4) {
		time.Sleep(pause)
		lease, holder, err := e.Node.Acquire(ctx, threadID)
		if err != nil {
			return nil, err
		} else if holder == "" {
			return &lease, nil
		}
		if done, err := elsewhere(holder); done && !errors.Is(err, cluster.ErrGone) {
			return nil, err
		}
	}
	return nil, cluster.ErrNoAnswer
}

// seizeThread gets a thread's lease, ending its conversation on any other node.
func (e *Engine) seizeThread(ctx context.Context, threadID string) (*cluster.Lease, error) {
	return e.leaseThread(ctx, threadID, func(node string) (bool, error) {
		_, _ = e.on.replace.On(ctx, node, threadID) // the lease shows whether it worked
		return false, nil
	})
}

// hold gives a new conversation its thread's lease.
func (c *conversation) hold(lease *cluster.Lease) {
	if c.lease, c.term = lease, lease.Term; lease.Term.Err() != nil {
		c.cancel(context.Cause(lease.Term))
	}
}

func (e *Engine) conversationIn(threadID string) *conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byThread[threadID]
}

func (e *Engine) replaceHere(ctx context.Context, threadID string) error {
	if c := e.conversationIn(threadID); c != nil {
		c.post(c.giveWay)
		return await(ctx, c.stored)
	}
	return nil
}

func (c *conversation) giveWay() { c.end(endReplaced, "The conversation went on somewhere else.") }

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// threadState returns last if the thread's node does not say.
func (e *Engine) threadState(ctx context.Context, threadID string, last State) State {
	if state := e.stateHere(threadID); state != stateIdle || threadID == "" || !e.Node.Several() {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	node, err := e.Node.Holder(ctx, threadID)
	if err != nil {
		return last
	}
	state, err := e.on.state.On(ctx, node, threadID)
	if err != nil {
		return last
	}
	return state
}

func (e *Engine) stateHere(threadID string) State {
	if c := e.conversationIn(threadID); c != nil {
		return c.currentState()
	}
	return stateIdle
}

// CallNode returns the other node that a call is on, or "" if it is on this one or on none.
func (e *Engine) CallNode(ctx context.Context, id string) (string, error) {
	if e.hasCall(id) {
		return "", nil
	}
	if node := e.Node.Locate(ctx, "call:"+id); node != "" {
		return node, nil
	}
	return cluster.Find(ctx, e.on.hasCall, id)
}

func (e *Engine) hasCall(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.calls[id] != nil
}

// signpost says where the call is, for as long as it lasts. It runs beside the loop.
func (c *conversation) signpost() {
	defer c.engine.Node.Signpost("call:"+c.id, c.engine.Limits.CallLength)()
	<-c.settled
}
