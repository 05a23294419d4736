package realtime

import (
	"context"
	"errors"

	"github.com/sayso-voice/sayso/internal/auth"
)

// pageKey is one browser page of one learner. A text reply has no socket of its
// own, so the event stream of the page that asked stands for the learner's presence.
type pageKey struct{ learner, page string }

// OpenPage counts a page as connected until leave is called.
func (e *Engine) OpenPage(learner auth.Learner, page string) (leave func()) {
	count := func(change int) {
		if page == "" {
			return
		}
		key := pageKey{learner.Key(), page}
		e.mu.Lock()
		if e.pages[key] += change; e.pages[key] == 0 {
			delete(e.pages, key)
		}
		e.mu.Unlock()
		for _, c := range e.conversationsOf(learner) {
			c.post(c.checkPage)
		}
	}
	count(+1)
	return func() { count(-1) }
}

// ClosePage ends the calls and text replies that a page asked for.
func (e *Engine) ClosePage(ctx context.Context, learner auth.Learner, page string) error {
	var errs []error
	for _, c := range e.conversationsOf(learner) {
		errs = append(errs, c.stop(ctx, func(c *conversation) {
			if c.page == page && page != "" {
				c.end(endHangUp, "The page was closed.")
			}
		}))
	}
	return errors.Join(errs...)
}

// checkPage brings a text conversation's presence up to date. One asked for by a
// script, with no page, is always present.
func (c *conversation) checkPage() {
	if c.call != nil {
		return
	}
	c.engine.mu.Lock()
	connected := c.engine.pages[pageKey{c.learner.Key(), c.page}] > 0
	c.engine.mu.Unlock()
	c.presence.set(connected || c.page == "")
}
