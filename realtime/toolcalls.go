package realtime

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// toolCall is a call that is somewhere in the gate.
type toolCall struct {
	id        string // the provider's
	request   [sha256.Size]byte
	linkID    string // of the session that waits for the result; the link itself would keep a dead one's buffers
	entry     *entry
	cancel    context.CancelCauseFunc
	withdrawn bool
}

// sent: all that is left is to wait for the tool.
func (t *toolCall) sent() bool {
	return t.entry.step.Status == tools.Running && !t.questionOpen()
}

func (t *toolCall) questionOpen() bool {
	return t.entry.question != nil && t.entry.question.State == approval.Pending
}

// asking: it has a pending card, or may be about to get one.
func (t *toolCall) asking() bool {
	return t.questionOpen() || !t.sent() && !t.cardIs(approval.Approved)
}

func (t *toolCall) cardIs(state approval.State) bool {
	return t.entry.card != nil && t.entry.card.State == state
}

func (c *conversation) allSent() bool {
	return !slices.ContainsFunc(c.working, func(t *toolCall) bool { return !t.sent() })
}

// startTool hands a call to the gate, on a goroutine of its own.
func (c *conversation) startTool(l *link, call llm.ToolCall) {
	request := sha256.Sum256(append([]byte(call.Name), call.Arguments...))
	switch known := c.called[call.ID]; {
	case known == nil:
	case known.linkID == l.id:
		return
	case known.request == request:
		// A new session repeats a call of an earlier one. It gets that call's result.
		if known.linkID = l.id; !slices.Contains(c.working, known) {
			c.deliver(known)
		}
		return
	}
	// Past the limit the gate refuses calls. A model that goes on regardless is stopped.
	limit := c.engine.Limits.ToolCallsPerTurn
	if c.turn.toolCalls++; c.turn.toolCalls > 2*limit {
		c.fail("too_many_tools", fmt.Sprintf("The assistant kept calling tools past the limit of %d per turn, and was stopped.", limit))
		return
	}
	ctx, cancel := context.WithCancelCause(c.watch.Around(c.ctx))
	stepID := store.NewID()
	t := &toolCall{id: call.ID, request: request, linkID: l.id, cancel: cancel, entry: c.transcript.add(&entry{
		step: &tools.Step{ID: stepID, ModelName: call.Name, Tool: call.Name, Arguments: []byte(`{}`), Status: tools.Waiting},
	})}
	c.working, c.called[call.ID] = append(c.working, t), t

	caller := tools.Caller{
		Learner: c.learner, Assistant: c.assistant.Name, ThreadID: c.threadID, Scope: l.id, Offered: c.toolset, Window: approval.TextWindow,
		LastSaid: c.transcript.lastSaid(), NthInTurn: c.turn.toolCalls, Present: c.presence.wait,
		OnStep:     func(step tools.Step) { c.post(func() { c.onStep(t, step) }) },
		OnApproval: func(card approval.Approval) { c.post(func() { c.onCard(t, card) }) },
	}
	if c.call != nil {
		caller.CallID, caller.Window = c.id, approval.CallWindow
	}
	if c.agent != nil {
		c.agent.sign(&caller, c.engine.Limits.AgentCard)
	}
	c.workers.Go(func() {
		defer cancel(nil)
		step, err := c.engine.Gate.Run(ctx, caller, stepID, call)
		c.post(func() {
			c.working = slices.DeleteFunc(c.working, func(other *toolCall) bool { return other == t })
			if err == nil {
				c.onStep(t, step)
				c.deliver(t)
			}
		})
	})
}

func (c *conversation) withdrawTool(l *link, id string) {
	if t := c.called[id]; t != nil && t.linkID == l.id {
		t.withdrawn = true
		t.cancel(tools.Reason("The assistant withdrew the request."))
	}
}

func (c *conversation) onStep(t *toolCall, step tools.Step) {
	t.entry.step = &step
	c.tellCaller(stepEvent(step))
	if step.Finished() && t.cardIs(approval.Pending) {
		// The database failed under an open card. The microphone must not stay paused for it.
		c.trackCard(approval.Approval{ID: step.ID, State: approval.Cancelled})
	}
}

func (c *conversation) onCard(t *toolCall, card approval.Approval) {
	if card.Kind == "" {
		t.entry.card = &card
	} else {
		t.entry.question = &card
	}
	c.tellCaller(approvalEvent(card))
	c.trackCard(card)
}

func (c *conversation) trackCard(card approval.Approval) {
	opened, ended := c.cards.Track(card)
	if c.call != nil && c.ending == nil {
		c.onCallCard(card, opened, ended)
	}
	if c.agent != nil && c.ending == nil && (opened || ended) {
		c.showWaiting()
	}
}

// deliver gives the model a call's one result: to the session that asked if that
// still wants it, and otherwise as conversation text.
func (c *conversation) deliver(t *toolCall) {
	step, l := t.entry.step, c.link
	if c.ending != nil || t.withdrawn && step.Permit == "" {
		return
	}
	if l == nil || l.id != t.linkID || t.withdrawn {
		c.transcript.tellLater(t.entry)
		return
	}
	if err := l.session.SendResult(step.ForModel(t.id)); err != nil {
		if !errors.Is(err, voiceproviders.ErrCallForgotten) {
			c.log.Warn("a result could not be sent", "error", err)
		}
		c.transcript.tellLater(t.entry)
		return
	}
	c.turn.unanswered, c.turn.spokeSince = true, false
	if !l.capabilities.AnswersResults {
		c.turn.owed = true
	} else if len(c.working) == 0 {
		c.turn.expectedUntil = time.Now().Add(askedReplyWait)
	}
}

// unfinishedSteps finds, by id, the tools that an earlier conversation sent and that are still running.
func unfinishedSteps(entries []*entry) map[string]*entry {
	unfinished := map[string]*entry{}
	for _, e := range entries {
		if e.step != nil && !e.step.Finished() {
			unfinished[e.step.ID] = e
		}
	}
	return unfinished
}

// awaitInherited gives the model their outcomes as they are stored. It runs beside the loop.
func (c *conversation) awaitInherited(unfinished map[string]*entry, changed <-chan struct{}) {
	for len(unfinished) > 0 {
		select {
		case <-changed:
		case <-c.ctx.Done():
			return
		}
		steps, _ := c.engine.Gate.LatestSteps(c.ctx, c.threadID, transcriptLength) // after a failure, the next change tries again
		for _, step := range steps {
			if e := unfinished[step.ID]; e != nil && step.Finished() {
				delete(unfinished, step.ID)
				c.post(func() {
					e.step = &step
					c.transcript.tellLater(e)
				})
			}
		}
	}
}
