package realtime

import (
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/tools"
)

// Event is one message to a client. Type says which of the other fields are set;
// docs/protocol.md lists them.
type Event struct {
	Type     string             `json:"type"`
	ThreadID string             `json:"thread_id,omitempty"`
	Seq      int64              `json:"seq,omitempty"`
	Message  *Message           `json:"message,omitempty"`
	Index    *int               `json:"index,omitempty"`
	Step     *tools.Step        `json:"step,omitempty"`
	Approval *approval.Approval `json:"approval,omitempty"`
	Activity *Activity          `json:"activity,omitempty"`
	Plan     *Plan              `json:"plan,omitempty"`
	Call     *CallInfo          `json:"call,omitempty"`
	State    State              `json:"state,omitempty"`
	Error    *Problem           `json:"error,omitempty"`
	Revision *int64             `json:"revision,omitempty"`
	Now      time.Time          `json:"now,omitzero"`
}

// CallEnded is the last event of a call.
type CallEnded struct {
	Type    string    `json:"type"`
	Reason  EndReason `json:"reason"`
	Message string    `json:"message"`
	// Move asks the client to continue the call on another node.
	Move bool `json:"move,omitempty"`
}

// Problem is an error that is fit to show.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ErrorEvent reports a problem that does not end the connection.
func ErrorEvent(code, message string) Event {
	return Event{Type: "error", Error: &Problem{Code: code, Message: message}}
}

// Heartbeat tells a client that the connection lives, and the server's time.
func Heartbeat() Event { return Event{Type: "heartbeat", Now: time.Now().UTC()} }

// HeartbeatInterval is how often connections get one.
const HeartbeatInterval = 5 * time.Second

// Message is something said or typed.
type Message struct {
	ID          string `json:"id"`
	Role        string `json:"role" enum:"user,assistant,notice"`
	Text        string `json:"text"`
	Final       bool   `json:"final"`
	Interrupted bool   `json:"interrupted"`

	seq int64
}

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleNotice    = "notice" // from the server to the learner; no model sees it
)

// State is what a conversation is doing.
type State string

const (
	stateIdle      State = "idle"
	stateListening State = "listening"
	stateThinking  State = "thinking"
	stateSpeaking  State = "speaking"
	stateWaiting   State = "waiting"
)

// EndReason is why a call or a text reply ended.
type EndReason string

const (
	endHangUp   EndReason = "hangup"
	endDropped  EndReason = "dropped"
	endReplaced EndReason = "replaced"
	endIdle     EndReason = "idle"
	endTooLong  EndReason = "too_long"
	endAtCap    EndReason = "cap_reached"
	endShutdown EndReason = "shutdown"
	endProvider EndReason = "provider_failed"
	endInText   EndReason = "continued_in_text"
	endByAdmin  EndReason = "ended_by_admin"
	endFault    EndReason = "error"
	endStopped  EndReason = "stopped"  // an agent, by the learner
	endAnswered EndReason = "answered" // a text reply that is complete
)

func messageEvent(m Message) Event { return Event{Type: "transcript", Seq: m.seq, Message: &m} }

func stepEvent(s tools.Step) Event {
	event := Event{Type: "tool.finished", Seq: s.Seq, Step: &s}
	switch s.Status {
	case tools.Waiting:
		event.Type = "tool.waiting"
	case tools.Running:
		event.Type = "tool.started"
	}
	return event
}

func approvalEvent(a approval.Approval) Event {
	if a.State == approval.Pending && a.ExtensionsLeft == approval.MaxExtensions {
		return Event{Type: "approval.requested", Approval: &a}
	}
	return Event{Type: "approval.updated", Approval: &a}
}
