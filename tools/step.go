package tools

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Status is how far a tool call has come.
type Status string

// The statuses. A call that was denied, expired, cancelled or refused has Failed.
const (
	Waiting   Status = "waiting"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Unknown   Status = "unknown" // sent, but no answer came
)

// Step is one tool call: its audit record, and its line in the transcript.
type Step struct {
	ID        string          `json:"id"`
	Connector string          `json:"connector"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Status    Status          `json:"status" enum:"waiting,running,succeeded,failed,unknown"`
	Result    string          `json:"result,omitempty" doc:"The tool's answer, or why there is none."`

	Seq int64 `json:"-"`
	// ModelName is the name by which the model called the tool.
	ModelName string `json:"-"`
	// Permit says what allowed the request to be sent. It is empty if none was.
	Permit string `json:"-"`
}

// Finished reports whether the status is final.
func (s Step) Finished() bool { return s.Status != Waiting && s.Status != Running }

// ForModel words the step as the result of a model's call.
func (s Step) ForModel(callID string) llm.ToolResult {
	result := llm.ToolResult{CallID: callID, Name: s.ModelName, Output: s.Result, Failed: s.Finished() && s.Status != Succeeded}
	switch {
	case !s.Finished():
		result.Output = "No outcome yet. Do not call the tool again for this."
	case s.Status == Unknown:
		result.Output = "The request was sent, but no answer came, so it may or may not have taken effect. " + s.Result +
			" Do not retry unless the user asks."
	case s.Permit == "":
		result.Output = "Nothing ran. " + s.Result + " Do not retry the same call unless the user asks."
	case s.Result == "" && result.Failed:
		result.Output = "The tool failed and gave no reason."
	case s.Result == "":
		result.Output = "Done."
	}
	return result
}

// Shorten cuts text to at most limit bytes, on a character boundary, and says so.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	mark := fmt.Sprintf("\n[Cut: the whole text has %d bytes.]", len(text))
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}
