package realtime

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
)

// LiveCall is a call as an admin sees it.
type LiveCall struct {
	CallInfo
	User      string    `json:"user"`
	Email     string    `json:"email,omitempty"`
	State     State     `json:"state"`
	StartedAt time.Time `json:"started_at"`
}

func (e *Engine) conversationsIn(workspace string, match func(*conversation) bool) (found []*conversation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, conversations := range e.byLearner {
		for _, c := range conversations {
			if c.learner.Workspace == workspace && match(c) {
				found = append(found, c)
			}
		}
	}
	return found
}

// LiveCalls lists a workspace's calls, newest first. Those of a node that does not answer are left out.
func (e *Engine) LiveCalls(ctx context.Context, workspace string) []LiveCall {
	ctx, cancel := context.WithTimeout(ctx, 3*glance)
	defer cancel()
	byNode, _ := e.on.liveCalls.Everywhere(ctx, workspace)
	calls := append([]LiveCall{}, slices.Concat(byNode...)...)
	slices.SortFunc(calls, func(a, b LiveCall) int { return strings.Compare(b.ID, a.ID) })
	return calls
}

func (e *Engine) liveCallsHere(workspace string) (calls []LiveCall) {
	for _, c := range e.conversationsIn(workspace, func(c *conversation) bool { return e.calls[c.id] != nil }) {
		(&Call{conversation: c}).do(func(c *conversation) {
			calls = append(calls, LiveCall{CallInfo: c.callInfo(), User: c.learner.ID, Email: c.learner.Email, State: c.currentState(), StartedAt: c.call.madeAt})
		})
	}
	return calls
}

// talker is whose a conversation is.
type talker struct {
	Conversation string
	Learner      auth.Learner
}

// dismissal ends some of a workspace's conversations.
type dismissal struct {
	Workspace, Message string
	Conversations      map[string]bool
	OnlyCalls          bool
}

// EndCall hangs up one of a workspace's calls for an admin, and says whose it was.
func (e *Engine) EndCall(ctx context.Context, workspace, id string) (auth.Learner, error) {
	node, err := e.CallNode(ctx, id)
	if err != nil {
		return auth.Learner{}, err
	}
	ended, err := e.on.endForAdmin.On(ctx, node, dismissal{workspace, "An admin ended the call.", map[string]bool{id: true}, true})
	if len(ended) == 0 {
		return auth.Learner{}, cmp.Or(err, errNoCall)
	}
	return ended[0].Learner, err
}

// EndAll ends the calls, text replies and plans of the matching learners on every node, and tells them
// message. match may be called from several goroutines, and sees only what a Learner's JSON holds.
func (e *Engine) EndAll(ctx context.Context, workspace string, match func(auth.Learner) bool, message string) error {
	building, err := e.askPlansToStop(ctx, workspace, match)
	err = errors.Join(err, e.Node.OnEach(ctx, func(node string) error {
		talkers, err := e.on.talkers.On(ctx, node, workspace)
		matching := map[string]bool{}
		for _, t := range talkers {
			if match(t.Learner) {
				matching[t.Conversation] = true
			}
		}
		if len(matching) > 0 {
			_, err = e.on.endForAdmin.On(ctx, node, dismissal{Workspace: workspace, Message: message, Conversations: matching})
		}
		return err
	}))
	for _, threadID := range building { // last, since an agent on a dead node is slow to confirm
		err = errors.Join(err, e.awaitStops(ctx, threadID))
	}
	return err
}

func (e *Engine) talkersHere(workspace string) (all []talker) {
	for _, c := range e.conversationsIn(workspace, func(*conversation) bool { return true }) {
		all = append(all, talker{c.id, c.learner})
	}
	return all
}

func (e *Engine) endHere(ctx context.Context, d dismissal) (ended []talker, err error) {
	for _, c := range e.conversationsIn(d.Workspace, func(c *conversation) bool { return d.Conversations[c.id] && (!d.OnlyCalls || e.calls[c.id] != nil) }) {
		ended = append(ended, talker{c.id, c.learner})
		err = errors.Join(err, c.stop(ctx, func(c *conversation) { c.end(endByAdmin, d.Message) }))
	}
	return ended, err
}
