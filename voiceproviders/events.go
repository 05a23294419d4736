package voiceproviders

import (
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Event is one of the types in this file. Ids are unique within a session.
type Event interface{ event() }

// SpeechStarted: the learner began to speak. Playback stops.
type SpeechStarted struct{}

// SpeechStopped: the learner finished. The provider replies unasked if it sees fit.
type SpeechStopped struct{}

// Interrupted: playback must stop. It is for providers that report barge-in
// without the edges of speech.
type Interrupted struct{}

// Heard is the whole of one utterance so far. A later one with the same ID
// replaces it, even after Final.
type Heard struct {
	ID    string
	Text  string
	Final bool
}

// ReplyStarted opens a reply. One is active at a time, and each gets exactly one
// ReplyEnded unless the session closes first.
type ReplyStarted struct{ Reply string }

// ReplyText appends to a reply's transcript.
type ReplyText struct {
	Reply string
	Text  string
	// EndsAt is where in the reply's audio this text has been said, or zero if
	// the provider does not tell.
	EndsAt time.Duration
}

// ReplyEnded: nothing more of the reply will come; its audio may still be
// playing. A reply that calls tools ends without waiting for their results.
type ReplyEnded struct{ Reply string }

// ToolCalled asks for a tool, inside a reply. A repeated id is ignored.
type ToolCalled struct{ Call llm.ToolCall }

// ToolWithdrawn: the provider took a call back, and wants no result for it.
type ToolWithdrawn struct{ CallID string }

// Used reports cost.
type Used struct{ Usage llm.Usage }

// Failed reports a failure that cost a reply but not the session.
type Failed struct{ Err error }

// Closed is the last event of a session that ended by itself. The caller may
// open another with the history so far.
type Closed struct{ Err error }

func (SpeechStarted) event() {}
func (SpeechStopped) event() {}
func (Interrupted) event()   {}
func (Heard) event()         {}
func (ReplyStarted) event()  {}
func (ReplyText) event()     {}
func (ReplyEnded) event()    {}
func (ToolCalled) event()    {}
func (ToolWithdrawn) event() {}
func (Used) event()          {}
func (Failed) event()        {}
func (Closed) event()        {}
