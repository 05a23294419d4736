package realtime

import (
	"context"

	"github.com/sayso-voice/sayso/media"
)

// Client is a call's socket. Neither method waits.
type Client interface {
	Send(event any)
	Close()
}

// Call is a client's handle on a live call. Once the call is over its methods
// do nothing, or return ErrEnded.
type Call struct {
	conversation *conversation
	continues    string // the id of the lost call that it took over from
	// Stream is where the client's transports attach.
	Stream *media.Stream
}

func (h *Call) ask(f func(c *conversation) error) error {
	c := h.conversation
	return c.ask(func() error {
		if c.call == nil {
			return ErrEnded
		}
		return f(c)
	})
}

func (h *Call) do(f func(c *conversation)) {
	_ = h.ask(func(c *conversation) error {
		f(c)
		return nil
	})
}

// Attach makes client the call's socket, in place of any other.
func (h *Call) Attach(client Client) error {
	return h.ask(func(c *conversation) error {
		c.attach(client)
		return nil
	})
}

// Detach reports that client's connection has gone. Without a goodbye, the call waits for another.
func (h *Call) Detach(client Client, goodbye bool) {
	h.do(func(c *conversation) {
		if c.call.client != client {
			return
		}
		if c.call.client = nil; goodbye {
			c.hangUp()
		} else {
			c.presence.set(false)
		}
	})
}

// SetMuted shuts or opens the microphone on the learner's behalf.
func (h *Call) SetMuted(muted bool) { h.do(func(c *conversation) { c.setMuted(muted) }) }

// Interrupt stops the assistant's speech.
func (h *Call) Interrupt() { h.do(func(c *conversation) { c.playback.cut(everyReply) }) }

// Type takes typed input.
func (h *Call) Type(text string) error {
	text, err := h.conversation.engine.admitText(h.conversation.ctx, h.conversation.learner, text)
	if err != nil {
		h.conversation.engine.Observer.Refused(err)
		return err
	}
	return h.ask(func(c *conversation) error {
		_, err := c.typed(text, nil)
		return err
	})
}

// ContinueInText ends the sound and keeps the conversation and its cards.
func (h *Call) ContinueInText() { h.do(func(c *conversation) { c.continueInText(endInText, "", "") }) }

// HangUp ends the call. When it returns nil, the call's cards are cancelled and
// no tool will be sent.
func (h *Call) HangUp(ctx context.Context) error {
	return h.conversation.stop(ctx, (*conversation).hangUp)
}

// End hangs up on the learner's behalf, and says why.
func (h *Call) End(message string) { h.do(func(c *conversation) { c.end(endHangUp, message) }) }

func (c *conversation) hangUp() { c.end(endHangUp, "The call ended.") }

// stop has the loop run f and, if the conversation has then ended, waits until it has settled.
func (c *conversation) stop(ctx context.Context, f func(*conversation)) error {
	ended := true
	_ = c.ask(func() error {
		f(c)
		ended = c.ending != nil
		return nil
	})
	if !ended {
		return nil
	}
	return await(ctx, c.settled)
}
