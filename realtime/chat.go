package realtime

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
)

// maxTextReplies bounds the text replies under way for one learner.
const maxTextReplies = 32

// MessageRequest is a typed message.
type MessageRequest struct {
	Text    string `json:"text"`
	Page    string `json:"page,omitempty" maxLength:"64" doc:"The id of the page that asks."`
	Context string `json:"context,omitempty" doc:"What the learner is looking at. The model gets its first 4,000 characters, as quoted data."`
}

// Send adds typed words to a thread, and returns once they are stored. They go to
// the thread's call or reply if one is under way, and otherwise start a reply.
func (e *Engine) Send(ctx context.Context, learner auth.Learner, threadID string, req MessageRequest) (message Message, err error) {
	if e.Draining() {
		return message, ErrClosing
	}
	assistant, err := e.ThreadAssistant(ctx, learner, threadID)
	if err != nil {
		return message, err
	}
	if err := e.Caps.CheckTokens(ctx, learner); err != nil {
		return message, err
	}
	if req.Text, err = e.admitText(ctx, learner, req.Text); err != nil {
		return message, err
	}
	return e.deliver(ctx, learner, assistant, delivery{ThreadID: threadID, Words: &req, FromAgent: learner.OutsideAgent != "", Node: e.Node.ID()})
}

func (e *Engine) cleanText(text string) (string, error) {
	if len(text) > int(e.Limits.ChatMessage) {
		return "", fault.New(fault.TooLarge, "the limit of a chat message is %d bytes", e.Limits.ChatMessage)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fault.New(fault.Invalid, "the message is empty")
	}
	return text, nil
}

// conversationFor returns the thread's conversation. If it has none, or only one
// that is known to have ended, a text reply is started, which keeps lease.
func (e *Engine) conversationFor(learner auth.Learner, assistant *Assistant, threadID string, ended *conversation, lease *cluster.Lease) (*conversation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.byThread[threadID]; c != nil && c != ended {
		return c, nil
	}
	if e.closing {
		return nil, ErrClosing
	}
	replies := 0
	for _, c := range e.byLearner[learner.Key()] {
		if e.calls[c.id] == nil && c.ctx.Err() == nil {
			replies++
		}
	}
	if replies >= maxTextReplies {
		return nil, fault.AtCap("text_replies", "a learner may have %d text replies under way", maxTextReplies)
	}
	c := e.newConversation(learner, assistant, threadID, "")
	c.failover, c.connectAt = e.textOnly(), time.Now()
	c.hold(lease)
	e.start(context.Background(), c)
	return c, nil
}

// Stop ends a thread's text reply and cancels its cards. In a call it stops the speech.
func (e *Engine) Stop(ctx context.Context, learner auth.Learner, threadID string) error {
	if _, err := e.Thread(ctx, learner, threadID); err != nil {
		return err
	}
	node, err := e.Node.Holder(ctx, threadID)
	if err == nil {
		_, err = e.on.stop.On(ctx, node, threadID)
	}
	if errors.Is(err, cluster.ErrGone) {
		return nil
	}
	return err
}

func (e *Engine) stopHere(ctx context.Context, threadID string) error {
	c := e.conversationIn(threadID)
	if c == nil {
		return nil
	}
	return c.stop(ctx, func(c *conversation) {
		if c.call != nil {
			c.playback.cut(everyReply)
		} else {
			c.end(endHangUp, "The reply was stopped.")
		}
	})
}
