package realtime

import (
	"context"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
)

// Assistants lists those that the learner may use, and that their site, if any, offers.
func (e *Engine) Assistants(learner auth.Learner) []*Assistant {
	return slices.DeleteFunc(slices.Clone(e.Directory.Assistants(learner)), func(a *Assistant) bool { return !learner.Terms.Offers(a.Name) })
}

func (e *Engine) callLength(learner auth.Learner) time.Duration {
	if learner.Terms.Capped() {
		return min(e.Limits.CallLength, learner.Terms.CallLength)
	}
	return e.Limits.CallLength
}

// roomForVisitor applies a site's cap on anonymous calls. The call that a new one
// would replace does not count. The caller holds e.mu.
func (e *Engine) roomForVisitor(learner auth.Learner, threadID string) error {
	if !learner.Terms.Capped() {
		return nil
	}
	calls := 0
	for _, call := range e.calls {
		switch c := call.conversation; {
		case c.learner.Site != learner.Site || !c.learner.Terms.Capped() || threadID != "" && c.threadID == threadID:
		case c.learner.Key() == learner.Key():
			return fault.New(fault.Limit, "an anonymous visitor may hold one call at a time")
		default:
			calls++
		}
	}
	if calls >= learner.Terms.Calls {
		return fault.New(fault.Limit, "the site allows %d anonymous calls at once; try again later, or type", learner.Terms.Calls)
	}
	return nil
}

// admitText cleans a typed message, and counts it against a visitor's caps.
func (e *Engine) admitText(ctx context.Context, learner auth.Learner, text string) (string, error) {
	if terms := learner.Terms; terms.Capped() && len(text) > terms.MessageBytes {
		return "", fault.New(fault.TooLarge, "the limit of an anonymous visitor's message is %d bytes", terms.MessageBytes)
	}
	text, err := e.cleanText(text)
	if err != nil {
		return "", err
	}
	return text, learner.Terms.Spend(ctx)
}
