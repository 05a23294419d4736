package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/store"
)

// Ask shows the learner a question and returns its card once that has ended:
// approved, with the Values of a form; denied; expired; or cancelled, as it is when
// ctx ends. An error says why it was not shown, or why its answer may not be used.
// A source waits for its questions before it returns.
type Ask func(ctx context.Context, question approval.Question) (approval.Approval, error)

// asker puts one tool call's questions to its learner, one at a time.
type asker struct {
	// asked is a copy of the passage, which goes on changing on its own goroutine.
	asked passage
	call  context.Context // ends when the learner is no longer to be asked
	clock *runClock       // nil before the run
	count atomic.Int64
	turn  chan struct{}
}

func (p *passage) asker(call context.Context, clock *runClock) Ask {
	return (&asker{asked: *p, call: call, clock: clock, turn: make(chan struct{}, 1)}).ask
}

func (a *asker) ask(ctx context.Context, question approval.Question) (card approval.Approval, err error) {
	if err := a.check(question); err != nil {
		return card, err
	}
	// The call's context comes first, so that a hang-up is seen the moment it is accepted.
	asking, cancel := context.WithCancelCause(a.call)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(Reason("The tool stopped waiting for the answer.")) })()
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-asking.Done():
	}
	if asking.Err() != nil {
		return approval.Approval{State: approval.Cancelled, Reason: context.Cause(asking).Error()}, nil
	}
	if a.clock != nil {
		defer a.clock.pause()()
	}

	p := &a.asked
	request := p.card(json.RawMessage(`{}`))
	request.ID, request.StepID, request.Question = store.NewID(), p.step.ID, &question
	switch card, err = p.gate.approvals.Ask(asking, request, p.caller.OnApproval); {
	case errors.Is(err, approval.ErrTooManyPending):
		return card, err
	case err != nil:
		if card.Revision > 0 { // whoever waits on it must not do so for good
			card.State = approval.Cancelled
			p.caller.OnApproval(card)
		}
		return card, p.unrecorded(err)
	case card.State != approval.Approved:
		return card, nil
	}
	// An answer leaves on the same terms as the request did.
	if err := p.ready(asking); err != nil {
		return card, err
	}
	return card, context.Cause(asking)
}

func (a *asker) check(question approval.Question) error {
	limits := a.asked.gate.limits
	switch {
	case a.count.Add(1) > int64(limits.ToolQuestions):
		return fmt.Errorf("it is past the limit of %d questions per tool call", limits.ToolQuestions)
	case len(question.Message)+len(question.Schema) > int(limits.QuestionSize):
		return fmt.Errorf("it is over the limit of %d bytes per question", limits.QuestionSize)
	case question.Kind() == approval.KindSecret:
		return nil
	}
	_, err := approval.ParseForm(question.Schema)
	return err
}
