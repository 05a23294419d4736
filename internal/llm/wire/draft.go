package wire

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// Declined is what the user sees when a vendor's safety filter stops a reply.
const Declined = "I can't help with that."

// Stop is why a reply ended. The zero value means that it has not.
type Stop int

// The reasons.
const (
	Finished Stop = iota + 1
	OutOfTokens
	OutOfContext // the prompt left the reply too little room
	Blocked
)

// Draft is a reply as it arrives.
type Draft struct {
	Usage llm.Usage
	Stop  Stop
	// Raw, if set before the request is sent, gets a copy of the response body.
	Raw io.Writer

	onText    func(string)
	showing   bool // inside onText
	parts     []Part
	text      strings.Builder
	textStart int  // where in text the last part begins
	textOpen  bool // the last part takes further text
}

// Show passes visible text to the user.
func (d *Draft) Show(text string) {
	if text == "" {
		return
	}
	if !d.textOpen {
		d.StartText(nil)
	}
	d.text.WriteString(text)
	d.parts[len(d.parts)-1].Text = d.text.String()[d.textStart:]
	d.showing = true
	d.onText(text)
	d.showing = false
}

// StartText begins a new part for Show to fill.
func (d *Draft) StartText(private any) {
	d.Add(Part{Private: private})
	d.textStart, d.textOpen = d.text.Len(), true
}

// Break ends the paragraph, if any text has been shown.
func (d *Draft) Break() {
	if d.text.Len() > 0 {
		d.Show("\n\n")
	}
}

// Add appends a call or reasoning, which the format may go on filling in.
func (d *Draft) Add(part Part) {
	if d.textOpen && d.text.Len() == d.textStart {
		d.parts = d.parts[:len(d.parts)-1]
	}
	d.parts, d.textOpen = append(d.parts, part), false
}

// original is a Message.Vendor: the reply as its model wrote it.
type original struct {
	author  string
	text    string
	callIDs []string // ours, in the order of the calls in parts
	parts   []Part
}

// decline ends a reply that a safety filter stopped. None of its calls is made.
func (d *Draft) decline() llm.Message {
	d.Break()
	d.Show(Declined)
	return llm.Message{Role: llm.RoleAssistant, Text: d.text.String()}
}

func (d *Draft) message(author string) (llm.Message, error) {
	hasCall := slices.ContainsFunc(d.parts, func(p Part) bool { return p.Call != nil })
	uselessIfCut := hasCall || strings.TrimSpace(d.text.String()) == ""
	switch {
	case d.Stop == Blocked:
		return d.decline(), nil
	case d.Stop == OutOfContext && uselessIfCut:
		return llm.Message{}, &Error{Cause: upstream.BadRequest, tooLong: true,
			Detail: "the model's context filled up before it finished its answer or tool call; lower context_tokens"}
	case d.Stop == OutOfTokens && uselessIfCut:
		return llm.Message{}, &Error{Cause: upstream.BadRequest,
			Detail: "the model reached its output limit before it finished its answer or tool call; raise max_output_tokens"}
	case !hasCall:
		return llm.Message{Role: llm.RoleAssistant, Text: d.text.String()}, nil
	}
	written := &original{author: author, text: d.text.String(), parts: d.parts}
	message := llm.Message{Role: llm.RoleAssistant, Text: written.text, Vendor: written}
	for _, part := range d.parts {
		if part.Call == nil {
			continue
		}
		if part.Call.Name == "" {
			return llm.Message{}, &Error{Cause: upstream.Malformed, Detail: "a tool call has no name"}
		}
		// Servers omit and reuse ids, and a tool runs once for each, so ids are ours.
		id := "call_" + rand.Text()
		written.callIDs = append(written.callIDs, id)
		message.Calls = append(message.Calls, llm.ToolCall{ID: id, Name: part.Call.Name, Arguments: arguments(part.Call.Arguments)})
	}
	return message, nil
}

// arguments is always JSON. Anything else that a model writes becomes a string,
// which no tool's schema accepts, so the model is told of its mistake.
func arguments(written []byte) json.RawMessage {
	written = bytes.TrimSpace(written)
	switch {
	case len(written) == 0, string(written) == "null":
		return json.RawMessage("{}")
	case json.Valid(written):
		return written
	default:
		quoted, _ := json.Marshal(string(written))
		return quoted
	}
}
