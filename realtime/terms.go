package realtime

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/fault"
)

const (
	visitorMessageBytes = 4 << 10
	// retryWhenFull is short, since the next try may reach another node.
	retryWhenFull = 5 * time.Second
	// codeCapReached is the code of the error event that names a cap.
	codeCapReached = "cap_reached"
)

// Assistants lists those that the learner may use, and that their site, if any, offers.
func (e *Engine) Assistants(learner auth.Learner) []*Assistant {
	return slices.DeleteFunc(slices.Clone(e.Directory.Assistants(learner)), func(a *Assistant) bool { return !learner.Terms.Offers(a.Name) })
}

// roomOnNode refuses a call that would make this node's others worse. The caller holds e.mu.
func (e *Engine) roomOnNode() error {
	full := &fault.Error{Kind: fault.Limit, Cap: "node_calls", RetryAfter: retryWhenFull}
	switch {
	case len(e.calls) >= e.Limits.Calls:
		full.Message = fmt.Sprintf("this server holds at most %d calls; try again in a moment, or type", e.Limits.Calls)
	case e.Clock.Overloaded():
		full.Cap, full.Message = "node_load", "this server is too busy for another call; try again in a moment, or type"
	default:
		return nil
	}
	return full
}

// admitText cleans a typed message, and checks it against the learner's caps.
func (e *Engine) admitText(ctx context.Context, learner auth.Learner, text string) (string, error) {
	if learner.Terms.Anonymous() != nil && len(text) > visitorMessageBytes {
		return "", fault.New(fault.TooLarge, "the limit of an anonymous visitor's message is %d bytes", visitorMessageBytes)
	}
	text, err := e.cleanText(text)
	if err != nil {
		return "", err
	}
	if learner.AdministersInPerson() && connectsWithSecret(text) {
		return "", errTypedSecret
	}
	return text, e.Caps.CountRequest(ctx, learner)
}

// checkCaps ends a call that has reached a cap, and reports whether it did. A cap
// never decides a card: open ones stay, as when a call moves to text, and a call
// that has no text to move to lasts until they have ended.
func (c *conversation) checkCaps(now time.Time) bool {
	reached := c.meter.Over(now)
	if reached == nil {
		return false
	}
	working := len(c.working) > 0 || c.tasks > 0
	if working && (c.threadID == "" || c.call.client == nil && c.page == "") {
		return false
	}
	c.engine.Observer.Refused(reached)
	reason, message := endTooLong, reached.Sentence()
	c.dropLink()
	c.playback.cut(everyReply)
	c.settleReplies()
	if reached.Daily {
		reason = endAtCap
		c.notice(codeCapReached, message)
	}
	if working {
		c.goOnInText(reason, message)
	} else {
		c.end(reason, message)
	}
	return true
}

// onReplyCapped explains why the text model has stopped, unless the end of the call is about to.
func (c *conversation) onReplyCapped(reached *caps.Reached) {
	c.turn.expectedUntil = time.Time{}
	if c.call == nil || c.meter.Over(time.Now()) == nil {
		c.engine.Observer.Refused(reached)
		c.notice(codeCapReached, reached.Sentence())
	}
}
