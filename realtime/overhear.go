package realtime

import (
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/realtime/prompts"
)

// overhear passes the work of the thread's agents, on whatever node, to the call. It runs beside the loop.
func (c *conversation) overhear() {
	for c.ctx.Err() == nil {
		thread, err := c.engine.Thread(c.ctx, c.learner, c.threadID)
		if err == nil {
			var ready bool // until then, cards that have ended are history
			err = c.engine.Follow(c.ctx, c.learner, Position{ThreadID: c.threadID, After: thread.seq, Revision: -1}, func(sent any) error {
				e, _ := sent.(Event)
				ready = ready || e.Type == "ready"
				card := e.Approval
				if e.Activity != nil || e.Plan != nil ||
					card != nil && card.ActivityID != "" && card.ThreadID == c.threadID && (ready || card.State == approval.Pending) {
					c.post(func() { c.onAgentEvent(e) })
				}
				return nil
			})
		}
		select {
		case <-c.ctx.Done():
		case <-time.After(stopPoll):
			c.log.Warn("a call lost sight of its agents for a moment", "error", err)
		}
	}
}

func (c *conversation) onAgentEvent(e Event) {
	if c.call == nil {
		return
	}
	if card := e.Approval; card != nil {
		if opened, _ := c.call.agentCards.Track(*card); opened {
			c.call.unannounced = new(wordsFor(*card, prompts.Request))
		}
	}
	c.tellCaller(e)
}

// announceAgents speaks the request for an agent's card once, when nobody else is speaking.
// The microphone stays open, so the learner can cut it short. It reports whether a prompt may play.
func (c *conversation) announceAgents(now time.Time) bool {
	call := c.call
	if !call.agentCards.Open() || now.Before(c.turn.speakingUntil) {
		return false
	}
	if call.unannounced != nil && c.quiet(now) && !c.prompting() {
		call.unannounced, call.prompt = nil, prompt{kind: *call.unannounced, pending: true}
		if c.announcer() != nil {
			c.turn.expectedUntil = now.Add(unaskedReplyWait) // no other reply is asked for until this one begins
		}
	}
	return true
}
