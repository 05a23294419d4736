package realtime

import (
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// A provider may choose to say nothing, so every wait for one has an end.
const (
	longestUtterance = time.Minute
	unaskedReplyWait = 3 * time.Second
	askedReplyWait   = 10 * time.Second
)

// maxUntold bounds the typed messages that may wait behind a running tool.
const maxUntold = 32

// turn is whose turn it is to speak.
type turn struct {
	begun    bool // somebody has said something, so it is too late for a greeting
	replying bool // the provider has a reply open
	// owed: the model has results or words that it will not answer unasked.
	owed bool
	// unanswered: nothing has been heard from the model since it was last given something.
	unanswered bool
	// spokeSince: the learner has spoken since the last result, so the provider's own
	// next reply takes it into account.
	spokeSince    bool
	speakingUntil time.Time // the learner is speaking
	expectedUntil time.Time // a reply is on its way
	brokenOff     bool      // the last session ended in the middle of a reply
	// places are ids reserved for the learner's utterances, whose transcripts may come after the reply to them.
	places         []string
	placesAnswered bool
	toolCalls      int // since the learner last said something
}

func (t *turn) learnerSaidSomething() { t.begun, t.toolCalls = true, 0 }

func (c *conversation) onProviderEvent(e linkEvent) {
	l, t, now := c.link, &c.turn, time.Now()
	c.transcribe(l, e)
	c.reportTurn(e.event)
	switch event := e.event.(type) {
	case voiceproviders.SpeechStarted:
		t.speakingUntil, t.spokeSince = now.Add(longestUtterance), true
		t.learnerSaidSomething()
	case voiceproviders.SpeechStopped:
		t.speakingUntil, t.spokeSince = time.Time{}, true
		if !t.replying && len(c.working) == 0 {
			t.expectedUntil, t.unanswered = now.Add(unaskedReplyWait), true
		}
	case voiceproviders.Heard:
		t.unanswered = t.unanswered || !event.Final
	case voiceproviders.ReplyStarted:
		if t.replying = true; !e.reply.isAnnouncement() {
			t.begun, t.unanswered, t.speakingUntil, t.expectedUntil = true, true, time.Time{}, time.Time{}
			t.owed = t.owed && (!t.spokeSince || len(c.working) > 0)
		}
	case voiceproviders.ReplyEnded:
		if t.replying = false; e.reply != nil && !e.reply.isAnnouncement() {
			t.unanswered = t.owed || now.Before(t.expectedUntil)
		}
	case voiceproviders.ReplyText:
		if e.reply != nil && !e.reply.isAnnouncement() {
			l.failures = 0
		}
	case voiceproviders.ToolCalled:
		l.failures = 0
		c.startTool(l, event.Call)
	case voiceproviders.ToolWithdrawn:
		c.withdrawTool(l, event.CallID)
	case voiceproviders.Failed:
		c.onReplyFailed(event.Err)
	case voiceproviders.Closed:
		c.onLinkFailed(event.Err)
	}
}

// onReplyFailed tells the learner, unless this is the second in a row and another voice can answer.
func (c *conversation) onReplyFailed(err error) {
	if reached, ok := errors.AsType[*caps.Reached](err); ok {
		c.onReplyCapped(reached)
		return
	}
	if !errors.Is(err, errSpeechQueue) {
		c.link.failures++
	}
	if c.link.failures >= 2 && len(c.failover.voices) > 1 {
		c.turn.unanswered = true
		c.onLinkFailed(err)
		return
	}
	c.log.Warn("a reply failed", "error", err)
	if !errors.Is(err, errSpeechQueue) {
		c.watch.Failed(c.link.capabilities.Label, err)
	}
	c.notice("reply_failed", explain(err))
	c.turn.expectedUntil = time.Time{}
}

// typed takes the learner's typed words. Like speech they stop the assistant
// talking, and they take the place of an answer to any open card.
func (c *conversation) typed(text string, stored chan<- error) (Message, error) {
	if len(c.transcript.untold) >= maxUntold {
		return Message{}, fault.New(fault.Limit, "%d messages are already waiting for a reply", maxUntold)
	}
	if c.missesSecurePrompt(text) {
		return Message{}, errTypedSecret
	}
	c.playback.cut(everyReply)
	c.settleReplies()
	for _, call := range c.working {
		if call.asking() {
			call.cancel(tools.Reason("A new message came instead of an answer."))
		}
	}
	e := c.transcript.add(&entry{message: Message{ID: store.NewID(), Role: roleUser, Text: text}})
	c.transcript.tellLater(e)
	c.keep(e, stored)
	c.turn.placesAnswered = true
	c.turn.learnerSaidSomething()
	c.watch.Turn("typing")
	return e.message, nil
}

// quiet reports whether nobody is talking, about to, or waiting for a tool.
func (c *conversation) quiet(now time.Time) bool {
	return c.link != nil && c.link.session != nil && len(c.link.events) == 0 && len(c.working) == 0 &&
		!c.turn.replying && !now.Before(c.turn.speakingUntil) && !now.Before(c.turn.expectedUntil) &&
		len(c.playback.look()) == 0 && (c.call == nil || c.call.started)
}

func (c *conversation) wantsReply() bool { return c.turn.owed || len(c.transcript.untold) > 0 }

// respondIfDue is the one place that asks for a reply.
func (c *conversation) respondIfDue(now time.Time) {
	if c.wantsReply() && c.quiet(now) {
		c.turn.owed, c.turn.unanswered, c.turn.expectedUntil = false, true, now.Add(askedReplyWait)
		c.link.session.Respond(c.transcript.takeUntold())
	}
}

// answered reports whether a text conversation has nothing left to do.
func (c *conversation) answered(now time.Time) bool {
	return c.turn.begun && !c.wantsReply() && c.tasks == 0 && c.quiet(now)
}
