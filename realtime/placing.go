package realtime

import (
	"context"
	"fmt"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
)

// CallRequest asks for a call.
type CallRequest struct {
	Assistant string `json:"assistant" minLength:"1"`
	ThreadID  string `json:"thread_id,omitempty" doc:"The thread to go on with. By default the call gets a new one."`
	Continues string `json:"continues,omitempty" maxLength:"64" doc:"The id of the thread's call that was lost with its node, or asked to move. There is no greeting."`
	Unbound   bool   `json:"unbound,omitempty" doc:"Store no transcript. Approvals are still stored."`
	Page      string `json:"page,omitempty" maxLength:"64" doc:"The id of the page that asks."`
	Context   string `json:"context,omitempty" doc:"What the learner is looking at. The model gets its first 4,000 characters, as quoted data."`
}

// StartCall makes a call, which then waits for its socket.
func (e *Engine) StartCall(ctx context.Context, learner auth.Learner, req CallRequest) (_ CallInfo, err error) {
	assistant, err := e.Assistant(learner, req.Assistant)
	if err != nil {
		return CallInfo{}, err
	}
	if len(assistant.Voices) == 0 {
		return CallInfo{}, fault.New(fault.Invalid, "assistant %q has no voice provider", assistant.Name)
	}
	threadID, err := e.threadForCall(ctx, learner, req)
	if err != nil {
		return CallInfo{}, err
	}
	meter, err := e.Caps.OpenCall(ctx, learner, assistant.Name, threadID)
	if err != nil {
		return CallInfo{}, err
	}
	defer func() {
		if err != nil {
			meter.Close()
		}
	}()
	// The thread is made last, so that a refused call leaves no empty one.
	if threadID != req.ThreadID {
		_, err = e.createThread(ctx, learner, req.Assistant, threadID)
	} else {
		err = e.Caps.CountRequest(ctx, learner)
	}
	if err != nil {
		return CallInfo{}, err
	}
	lease, err := e.seizeThread(ctx, threadID)
	if err != nil {
		return CallInfo{}, err
	}
	defer func() {
		if err != nil {
			lease.Release()
		}
	}()
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.roomForCall(); err != nil {
		return CallInfo{}, err
	}
	c := e.newConversation(learner, assistant, threadID, req.Page)
	c.pageContext, c.meter = visible(req.Context), meter
	stream := media.NewStream(e.Clock)
	stream.SetMaxQueued(e.Limits.SpeechQueued)
	c.call = &call{stream: stream, madeAt: store.Now()}
	c.playback.stream, c.failover = stream, newFailover(assistant.Voices)
	if req.Continues != "" { // no greeting, and what was left unanswered is answered
		c.turn.begun, c.turn.unanswered = true, true
	}
	c.setMuted(false)
	c.presence.set(false)
	info := c.callInfo()
	e.calls[c.id] = &Call{conversation: c, Stream: stream, continues: req.Continues}
	c.hold(lease)
	e.start(ctx, c)
	return info, nil
}

func (e *Engine) roomForCall() error {
	if e.closing || e.Draining() {
		return ErrClosing
	}
	return e.roomOnNode()
}

// threadForCall checks a request, and returns the id of its thread, which may be yet to be made.
func (e *Engine) threadForCall(ctx context.Context, learner auth.Learner, req CallRequest) (string, error) {
	e.mu.Lock()
	err := e.roomForCall() // so that a full node's refusal costs nothing
	e.mu.Unlock()
	switch {
	case err != nil:
		return "", err
	case req.Unbound && req.ThreadID != "":
		return "", fault.New(fault.Invalid, "an unbound call cannot have a thread_id")
	case req.Continues != "" && req.ThreadID == "":
		return "", fault.New(fault.Invalid, "a call that continues another needs its thread_id")
	case req.Unbound:
		return "", nil
	case req.ThreadID == "":
		return store.NewID(), nil
	}
	thread, err := e.Thread(ctx, learner, req.ThreadID)
	if err == nil && thread.Assistant != req.Assistant {
		err = fault.New(fault.Invalid, "the thread is with assistant %q", thread.Assistant)
	}
	if err == nil && req.Continues != "" {
		err = e.checkLost(ctx, continuation{req.Continues, req.ThreadID})
	}
	return thread.ID, err
}

var errNoCall = fmt.Errorf("live call %w", store.ErrNotFound)

// Call finds one of the learner's live calls on this node. CallNode knows of the others.
func (e *Engine) Call(learner auth.Learner, id string) (*Call, error) {
	return e.callHere(owned{learner.Key(), id})
}

func (e *Engine) callHere(which owned) (*Call, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if call := e.calls[which.ID]; call != nil && call.conversation.learner.Key() == which.Learner {
		return call, nil
	}
	return nil, errNoCall
}

// HangUp is Call.HangUp for a call on any node.
func (e *Engine) HangUp(ctx context.Context, learner auth.Learner, id string) error {
	return e.onCall(ctx, e.on.hangUp, learner, id)
}

// ContinueInText is Call.ContinueInText for a call on any node.
func (e *Engine) ContinueInText(ctx context.Context, learner auth.Learner, id string) error {
	return e.onCall(ctx, e.on.goOnInText, learner, id)
}

func (e *Engine) onCall(ctx context.Context, method cluster.Method[owned, struct{}], learner auth.Learner, id string) error {
	node, err := e.CallNode(ctx, id)
	if err == nil {
		_, err = method.On(ctx, node, owned{learner.Key(), id})
	}
	return err
}

func (e *Engine) hangUpHere(ctx context.Context, which owned) error {
	call, err := e.callHere(which)
	if err != nil {
		return err
	}
	return call.HangUp(ctx)
}

func (e *Engine) continueInTextHere(_ context.Context, which owned) error {
	call, err := e.callHere(which)
	if err == nil {
		call.ContinueInText()
	}
	return err
}
