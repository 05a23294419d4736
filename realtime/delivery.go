package realtime

import (
	"context"
	"errors"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
)

// delivery is something for a thread's conversation to answer: typed words, or else a plan's outcome.
type delivery struct {
	ThreadID string
	Words    *MessageRequest
	// FromAgent: the words are those of an outside agent, whose request is on Node.
	FromAgent bool
	Node      string

	StepID, Report string
	Status         Progress
}

type receipt struct {
	Taken   bool
	Message Message
}

// deliver gives d to the thread's call or reply, on whatever node, and starts a reply here if there is none.
func (e *Engine) deliver(ctx context.Context, learner auth.Learner, assistant *Assistant, d delivery) (Message, error) {
	var c *conversation
	for {
		var r receipt
		lease, err := e.leaseThread(ctx, d.ThreadID, func(node string) (_ bool, err error) {
			r, err = e.on.deliver.On(ctx, node, d)
			return r.Taken || err != nil, err
		})
		if lease == nil {
			return r.Message, err
		}
		if c, err = e.conversationFor(learner, assistant, d.ThreadID, c, lease); err != nil || c.lease != lease {
			lease.Release()
		}
		if err == nil {
			r, err = c.take(ctx, d)
		}
		if r.Taken || err != nil {
			return r.Message, err
		}
	}
}

// deliverHere is for a conversation that is under way. One that has ended first lets go of the thread.
func (e *Engine) deliverHere(ctx context.Context, d delivery) (receipt, error) {
	c := e.conversationIn(d.ThreadID)
	if c == nil {
		return receipt{}, nil
	}
	r, err := c.take(ctx, d)
	if !r.Taken && err == nil {
		err = await(ctx, c.stored)
	}
	return r, err
}

// take returns once typed words are stored. A conversation that has ended takes nothing.
func (c *conversation) take(ctx context.Context, d delivery) (r receipt, _ error) {
	stored := make(chan error, 1)
	err := c.ask(func() (err error) {
		switch {
		case d.Words == nil:
			c.tellOutcome(d.StepID, planTool, d.Status, d.Report)
			stored <- nil
			return nil
		case c.call != nil && c.call.client == nil:
			c.end(endDropped, "The connection was lost.") // nobody would hear the answer
			return ErrEnded
		case d.FromAgent && c.learner.OutsideAgent == "": // its words would get the tools of the learner in person
			return fault.New(fault.Conflict, "the user is talking in this thread; try again later")
		case c.call == nil:
			c.page = d.Words.Page
			c.presence.confirmWith(c.confirmation(d))
			c.checkPage()
		}
		c.setPageContext(d.Words.Context)
		r.Message, err = c.typed(d.Words.Text, stored)
		return err
	})
	if errors.Is(err, ErrEnded) {
		return receipt{}, nil
	} else if err != nil {
		return r, err
	}
	r.Taken = true
	select {
	case err = <-stored:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return r, err
}
