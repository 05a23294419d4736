package chat

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/llm"
)

// fragment is a piece of a tool call.
type fragment struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// signedCall is a call, with the field in which Gemini signs it.
type signedCall struct {
	llm.ToolCall
	extra json.RawMessage
}

// arguments should be a string of JSON, but some servers send the object itself.
type arguments []byte

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*a = bytes.Clone(data)
		return nil
	}
	var text string
	err := json.Unmarshal(data, &text)
	*a = arguments(text)
	return err
}

// assembler puts fragments together. The index should tell calls apart, but
// servers leave it out or hold it at zero, leave out or reuse ids, and repeat
// the name in each fragment.
type assembler struct {
	latest map[int]*signedCall // by index
}

// add returns the call that f starts, if it starts one.
func (a *assembler) add(f fragment) (started *signedCall) {
	started = a.join(f)
	if bytes.HasPrefix(f.Extra, []byte("{")) {
		a.latest[f.Index].extra = f.Extra
	}
	return started
}

func (a *assembler) join(f fragment) (started *signedCall) {
	if f.ID == "null" { // Mistral's word for none
		f.ID = ""
	}
	name, args := f.Function.Name, f.Function.Arguments
	call := a.latest[f.Index]
	switch {
	case call == nil, differ(name, call.Name), name != "" && differ(f.ID, call.ID):
	case !bytes.HasPrefix(args, []byte("{")) || !isWhole(call.Arguments):
		call.ID, call.Name = cmp.Or(call.ID, f.ID), cmp.Or(call.Name, name)
		call.Arguments = append(call.Arguments, args...)
		return nil
	case bytes.Equal(args, call.Arguments):
		return nil // said again, which must not run the tool again
	case name == "" && string(call.Arguments) == "{}":
		call.Arguments = json.RawMessage(args) // the first was a placeholder
		return nil
	default:
		name = call.Name // a second object, so a second call of the same tool
	}
	if a.latest == nil {
		a.latest = map[int]*signedCall{}
	}
	a.latest[f.Index] = &signedCall{ToolCall: llm.ToolCall{ID: f.ID, Name: name, Arguments: json.RawMessage(args)}}
	return a.latest[f.Index]
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func isWhole(object []byte) bool {
	return bytes.HasSuffix(bytes.TrimSpace(object), []byte("}")) && json.Valid(object)
}
