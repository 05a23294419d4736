package realtime

import (
	"context"
	"errors"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/wake"
)

// A text reply has no socket of its own, so the event stream of the page that
// asked stands for the learner's presence. That stream may be on any node.

func pagesTopic(learner auth.Learner) string { return "pages:" + learner.Key() }

// OpenPage counts a page as connected until leave is called.
func (e *Engine) OpenPage(learner auth.Learner, page string) (leave func()) {
	count := func(change int) {
		if page == "" {
			return
		}
		key := owned{learner.Key(), page}
		e.mu.Lock()
		if e.pages[key] += change; e.pages[key] == 0 {
			delete(e.pages, key)
		}
		e.mu.Unlock()
		for _, c := range e.conversationsOf(key.Learner) {
			c.post(c.checkPage)
		}
		e.Bus.Wake(pagesTopic(learner))
	}
	count(+1)
	return func() { count(-1) }
}

func (e *Engine) hasPage(page owned) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.pages[page] > 0
}

// ClosePage ends the calls and text replies that a page asked for.
func (e *Engine) ClosePage(ctx context.Context, learner auth.Learner, page string) error {
	return e.ClosePageSaying(ctx, learner, page, "The page was closed.")
}

// ClosePageSaying is ClosePage with the reason that the page's cards give.
func (e *Engine) ClosePageSaying(ctx context.Context, learner auth.Learner, page, reason string) error {
	if page == "" {
		return nil
	}
	_, err := e.on.closePage.Everywhere(ctx, closedPage{Learner: learner.Key(), ID: page, Reason: reason})
	return err
}

type closedPage struct{ Learner, ID, Reason string }

func (e *Engine) closePageHere(ctx context.Context, page closedPage) error {
	var errs []error
	for _, c := range e.conversationsOf(page.Learner) {
		errs = append(errs, c.stop(ctx, func(c *conversation) {
			if c.page == page.ID {
				c.end(endHangUp, page.Reason)
			}
		}))
	}
	return errors.Join(errs...)
}

// farPage is what a conversation's loop knows of a page on another node.
type farPage struct {
	sought, found string
	seek          chan struct{} // nil until the first is sought
}

// checkPage brings a text conversation's presence up to date. One asked for by a
// script, with no page, is always present.
func (c *conversation) checkPage() {
	if c.call != nil {
		return
	}
	here := c.page == "" || c.engine.hasPage(owned{c.learner.Key(), c.page})
	c.presence.set(here || c.far.found == c.page)
	if here || c.far.sought == c.page || !c.engine.Node.Several() {
		return
	}
	if c.far.sought = c.page; c.far.seek == nil {
		seek := make(chan struct{}, 1)
		c.far.seek = seek
		c.workers.Go(func() { c.watchPage(seek) })
	}
	wake.Signal(c.far.seek)
}

// watchPage asks the other nodes for the page whenever one of the learner's comes or goes. It runs beside the loop.
func (c *conversation) watchPage(seek <-chan struct{}) {
	changes := c.engine.Bus.Subscribe(0, pagesTopic(c.learner))
	defer changes.Close()
	for {
		select {
		case <-seek:
		case <-changes.Changed:
		case <-c.ctx.Done():
			return
		}
		var page string
		_ = c.ask(func() error {
			page = c.far.sought
			return nil
		})
		ctx, cancel := context.WithTimeout(c.ctx, glance)
		if node, _ := cluster.Find(ctx, c.engine.on.hasPage, owned{c.learner.Key(), page}); node == "" { // nor is it on a node that does not answer
			page = ""
		}
		cancel()
		c.post(func() {
			c.far.found = page
			c.checkPage()
		})
	}
}
