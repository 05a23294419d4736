// Package voiceproviders is the contract between a conversation and the
// service that gives it a voice. Adapters live in the folders below. They know
// nothing of approvals: to them a gated tool is only a slow one.
package voiceproviders

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pion/transport/v5"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

// Config is one assistant's use of one provider. Empty fields mean the
// adapter's defaults.
type Config struct {
	APIKey string
	URL    string
	Model  string
	Voice  string
	// Options are the provider's own settings. An unknown key is an error.
	Options map[string]string
	Dial    upstream.DialFunc
	// Packets is to a provider's UDP what Dial is to its connections. Nil means the real network.
	Packets transport.Net
	Log     *slog.Logger
}

// Provider opens sessions. Making one does no I/O, and many calls share it.
// One that holds resources between sessions also implements io.Closer.
type Provider interface {
	Capabilities() Capabilities
	// Open returns once the session takes audio; ctx bounds only the opening.
	// The listener may be called before Open returns. It does not retry, and a
	// failure of the service is an *upstream.Error.
	Open(ctx context.Context, setup Setup, listener Listener) (Session, error)
}

// Capabilities is what callers may ask about, in place of a vendor's name.
type Capabilities struct {
	// Label names the provider for people: "Gemini Live".
	Label string
	// InputRate is the sample rate of SendAudio, in Hz.
	InputRate int
	// AnswersResults: once every open call has its result, the provider replies
	// unasked, so Respond must not be called for them.
	AnswersResults bool
	// Truncates: Interrupt cuts the model's own record down to what was heard.
	Truncates bool
	// Resumes: a lost connection is picked up again inside the session.
	Resumes bool
	// Video: sound and picture arrive in real time through Setup.Relay, and
	// Listener.Audio is never called.
	Video bool
	// NeedsModel: the thinking is done by Setup.Model.
	NeedsModel bool
	// CommandsOnly: it recognises the tools' phrases, not free speech.
	CommandsOnly bool
}

// Setup is what a session starts from.
type Setup struct {
	Instructions string
	Language     string // BCP 47, such as "en" or "es-MX"
	// Greeting, if set, is spoken at once as the first reply.
	Greeting string
	// History is context only: it draws no reply and repeats no event. Every call
	// in it is followed by its result.
	History []llm.Message
	// Tools are offered to the model, less any that ToolChecker refuses.
	Tools []llm.Tool
	// Model is the assistant's text model, never nil.
	Model llm.Model
	// Relay takes the media of a provider with Video.
	Relay *media.Relay
}

// Session is one live conversation with a provider. No method waits for the
// network or calls the listener. SendAudio has a goroutine of its own; the
// other methods are called from one other goroutine. A session that has failed
// reports Closed and ignores what it is sent.
type Session interface {
	// SendAudio takes 16-bit mono sound at InputRate, in real time and without
	// gaps: silence stands in for a paused microphone. pcm is reused afterwards.
	SendAudio(pcm []int16)
	// SendResult puts the answer to an open call into the model's context at once.
	// It returns ErrCallForgotten if the provider no longer holds that call.
	SendResult(result llm.ToolResult) error
	// Respond adds user messages, if any, and asks for exactly one reply. It is
	// called only when no reply is active and every ToolCalled has been answered.
	// The messages are not reported back as Heard.
	Respond(messages []llm.Message)
	// Interrupt says that a reply was cut. It stops the reply if that is still
	// active, ending it with ReplyEnded, and trims it where the provider can. It
	// never takes back a ToolCalled. Later audio of that reply is thrown away.
	Interrupt(cut Cut)
	// Close returns when the session's goroutines are gone. The listener is not
	// called afterwards.
	Close()
}

// ErrCallForgotten means that a result must reach the model as conversation text.
var ErrCallForgotten = errors.New("the provider no longer holds the tool call")

// Cut is how much of a reply the learner got.
type Cut struct {
	Reply string
	Heard time.Duration
	Text  string
}

// Listener receives what a session produces, in order, one call at a time.
// Both methods return promptly.
type Listener interface {
	// Audio is 16-bit mono speech, in bursts of any size, between its reply's
	// ReplyStarted and ReplyEnded and at one rate. pcm may be reused afterwards.
	Audio(reply string, rate int, pcm []int16)
	Event(event Event)
}

// ToolChecker is a Provider that cannot take every tool.
type ToolChecker interface {
	// CheckTool says why a tool will be left out, or returns nil.
	CheckTool(tool llm.Tool) error
}

// Renderer is a Provider that can speak a sentence word for word, in its
// configured voice, outside any conversation. Callers cache the result.
type Renderer interface {
	Render(ctx context.Context, text, language string) (media.Clip, error)
}

// Announcer is a Session that can speak a sentence word for word while a tool
// call is open, without the model's knowledge.
type Announcer interface {
	// Announce speaks text as a reply with the given id, which Interrupt can cut.
	Announce(reply, text string)
}
