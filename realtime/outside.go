package realtime

import (
	"context"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools"
)

// An outside agent's request stands for the page that asked. It may be cancelled, or lose its
// rights, on a node whose news has yet to arrive. So it is asked again before each tool is sent.

// OpenRequest is OpenPage for such a request. wanted returns why its tools may no longer be sent, or nil.
func (e *Engine) OpenRequest(learner auth.Learner, page string, wanted func() error) (leave func()) {
	key := owned{learner.Key(), page}
	e.mu.Lock()
	e.requests[key] = wanted
	e.mu.Unlock()
	leavePage := e.OpenPage(learner, page)
	return func() {
		leavePage()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.requests, key)
	}
}

// objectionHere is empty while the request is wanted.
func (e *Engine) objectionHere(page owned) tools.Reason {
	e.mu.Lock()
	wanted := e.requests[page]
	e.mu.Unlock()
	if wanted == nil {
		return "The request has ended."
	}
	if err := wanted(); err != nil {
		return tools.Reason(err.Error())
	}
	return ""
}

// confirmation asks the node that has d's request. It is nil for the learner's own words.
func (c *conversation) confirmation(d delivery) func(context.Context) error {
	if !d.FromAgent {
		return nil
	}
	return func(ctx context.Context) error {
		objection, err := c.engine.on.objection.On(ctx, d.Node, owned{c.learner.Key(), d.Words.Page})
		if err != nil {
			return tools.Reason("The server could not check the request.")
		} else if objection != "" {
			return objection
		}
		return nil
	}
}
