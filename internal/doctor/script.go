package doctor

import (
	"context"
	_ "embed" // for the recording
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// The exchange that every provider and model is taken through. The day shows that
// the request got in, and the code word that the tool's result did.
const (
	request      = "Run the sound check for Monday."
	day          = "Monday"
	codeWord     = "pineapple"
	instructions = "This is an automatic test. When the user asks for the sound check, call sound_check at once, and only once. " +
		"Then say its code word, untranslated, in one short sentence."
	// mostCalls stops a model that answers each result with another call.
	mostCalls = 3
)

//go:generate flite -voice slt -t "Run the sound check for Monday." -o raw.wav
//go:generate sox -D raw.wav -e mu-law request.wav gain -n -4 pad 0.3
//go:generate rm raw.wav
//go:embed request.wav
var recordedRequest []byte

var testTool = llm.Tool{
	Name: "sound_check", Title: "sound_check", Description: "Run the sound check for a day. It returns a code word.",
	Schema: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string",` +
		`"enum":["Monday","Tuesday","Wednesday","Thursday","Friday"]}},"required":["day"]}`),
	Phrases: []string{"run the sound check for {day}"},
}

var errTooManyCalls = errors.New("it kept calling the test tool instead of answering")

func errNoCall(said string) error {
	return fmt.Errorf("it never called the test tool, and said %.200q", said)
}

// runTestTool does nothing but answer.
func runTestTool(r *report, call llm.ToolCall) llm.ToolResult {
	if call.Name == testTool.Name && json.Valid(call.Arguments) && mentions(string(call.Arguments), day) {
		r.note("Called %s with %.200s.", call.Name, call.Arguments)
	} else {
		r.warn("Called %s with %.200s, though the request was %q.", call.Name, call.Arguments, request)
	}
	return llm.ToolResult{CallID: call.ID, Name: call.Name, Output: "The code word is " + codeWord + "."}
}

func judgeAnswer(r *report, said string) {
	if mentions(said, codeWord) {
		r.note("Answered %.200q.", said)
	} else {
		r.warn("Answered %.200q, without the code word %q from the tool's result.", said, codeWord)
	}
}

func mentions(text, word string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(word))
}

// standIn thinks for a provider that only listens and speaks, so that a failure
// is that provider's own. Text models have their own checks.
func standIn(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	reply := llm.Message{Role: llm.RoleAssistant}
	if last := req.Messages[len(req.Messages)-1]; last.Result != nil {
		reply.Text = last.Result.Output
		onText(reply.Text)
	} else {
		heard := "unclear"
		if mentions(last.Text, day) {
			heard = day
		}
		reply.Calls = []llm.ToolCall{{ID: fmt.Sprint("call", len(req.Messages)), Name: testTool.Name, Arguments: fmt.Appendf(nil, `{"day":%q}`, heard)}}
	}
	return llm.Reply{Message: reply}, nil
}
