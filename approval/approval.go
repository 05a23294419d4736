// Package approval keeps the record of each gated tool call: what was asked,
// who decided, and what then ran. It knows nothing of audio, MCP or HTTP.
package approval

import (
	"encoding/json"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
)

// How long a learner has to answer, and how often that can be restarted (WCAG 2.2.1).
const (
	CallWindow    = 45 * time.Second
	TextWindow    = 3 * time.Minute
	MaxExtensions = 10
)

// State is Pending, and then exactly one of the others.
type State string

// The states.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Denied    State = "denied"
	Expired   State = "expired"
	Cancelled State = "cancelled"
)

// Run is what became of the tool.
type Run string

// The stages of a run.
const (
	NotRun    Run = "not_run"
	Running   Run = "running"
	Succeeded Run = "succeeded"
	Failed    Run = "failed"
	Unknown   Run = "unknown" // sent, but no answer came
)

// Decision is a learner's answer.
type Decision string

// The choices on a card.
const (
	Approve                Decision = "approve"
	ApproveForConversation Decision = "approve_for_conversation"
	Deny                   Decision = "deny"
)

// Subject is the tool that an approval or a grant is about.
type Subject struct {
	Learner   auth.Learner `json:"-"`
	ThreadID  string       `json:"thread_id,omitempty"`
	Connector string       `json:"connector"`
	Tool      string       `json:"tool"`
	// Fingerprint changes with the connector's address and the tool's definition.
	Fingerprint string `json:"-"`
}

// Origin says who asks, when that is not the thread's own assistant.
type Origin struct {
	ActivityID string `json:"activity_id,omitempty" doc:"The delegated task that asks."`
	Requester  string `json:"requester,omitempty" doc:"The agent that asks, or the name of the MCP secret."`
}

// Approval is the one record of a gated tool call. A card is its picture.
type Approval struct {
	ID    string `json:"id"`
	State State  `json:"state" enum:"pending,approved,denied,expired,cancelled"`
	Run   Run    `json:"run" enum:"not_run,running,succeeded,failed,unknown"`
	Subject
	Origin
	Kind     Kind            `json:"kind,omitempty" enum:"question,secret" doc:"Absent on a request to run a tool."`
	StepID   string          `json:"step_id,omitempty" doc:"The tool call that asks the question."`
	Question *Question       `json:"question,omitempty"`
	Values   json.RawMessage `json:"values,omitempty" doc:"The answer to a form."`
	// EachTime rules out a grant.
	EachTime bool `json:"-"`

	Description    string          `json:"description,omitempty"`
	Arguments      json.RawMessage `json:"arguments"`
	ArgumentsJSON  string          `json:"arguments_json" doc:"The same as text, for readers whose JSON parser rounds large integers."`
	CallID         string          `json:"call_id,omitempty"`
	CanGrant       bool            `json:"can_grant" doc:"Whether approve_for_conversation is offered."`
	CreatedAt      time.Time       `json:"created_at"`
	ExpiresAt      time.Time       `json:"expires_at"`
	WindowMS       int64           `json:"window_ms"`
	ExtensionsLeft int             `json:"extensions_left"`
	Revision       int64           `json:"revision"`
	Decision       Decision        `json:"decision,omitempty"`
	Reason         string          `json:"reason,omitempty" doc:"Why it was cancelled, or why an approved tool did not run."`
	Result         string          `json:"result,omitempty"`
	History        []Entry         `json:"history,omitempty"`
}

// Entry is one thing that happened to an approval.
type Entry struct {
	Action string    `json:"action"`
	Actor  string    `json:"actor,omitempty" doc:"The user who acted; absent for the server."`
	Late   bool      `json:"late,omitempty" doc:"It came after the approval had ended, and changed nothing."`
	At     time.Time `json:"at"`
}

// derive fills in the fields that follow from the stored ones.
func (a *Approval) derive() {
	a.Arguments = json.RawMessage(a.ArgumentsJSON)
	a.CanGrant = a.ThreadID != "" && a.Kind == "" && !a.EachTime
}

func (a *Approval) restartDeadline(now time.Time) {
	a.ExpiresAt = now.Add(time.Duration(a.WindowMS) * time.Millisecond)
}
