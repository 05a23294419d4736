package realtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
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

// LiveCalls lists a workspace's calls, newest first.
func (e *Engine) LiveCalls(workspace string) []LiveCall {
	calls := []LiveCall{}
	for _, c := range e.conversationsIn(workspace, func(c *conversation) bool { return e.calls[c.id] != nil }) {
		(&Call{conversation: c}).do(func(c *conversation) {
			calls = append(calls, LiveCall{CallInfo: c.callInfo(), User: c.learner.ID, Email: c.learner.Email, State: c.currentState(), StartedAt: c.call.madeAt})
		})
	}
	slices.SortFunc(calls, func(a, b LiveCall) int { return strings.Compare(b.ID, a.ID) })
	return calls
}

// EndCall hangs up one of a workspace's calls for an admin, and says whose it was.
func (e *Engine) EndCall(ctx context.Context, workspace, id string) (auth.Learner, error) {
	found := e.conversationsIn(workspace, func(c *conversation) bool { return c.id == id && e.calls[id] != nil })
	if len(found) == 0 {
		return auth.Learner{}, fmt.Errorf("live call %w", store.ErrNotFound)
	}
	return found[0].learner, endEach(ctx, found, "An admin ended the call.")
}

// EndAll ends the calls and text replies of the matching learners, and tells them message.
func (e *Engine) EndAll(ctx context.Context, workspace string, match func(auth.Learner) bool, message string) error {
	return endEach(ctx, e.conversationsIn(workspace, func(c *conversation) bool { return match(c.learner) }), message)
}

func endEach(ctx context.Context, conversations []*conversation, message string) error {
	var errs []error
	for _, c := range conversations {
		errs = append(errs, c.stop(ctx, func(c *conversation) { c.end(endByAdmin, message) }))
	}
	return errors.Join(errs...)
}
