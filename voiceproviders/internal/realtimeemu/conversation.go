package realtimeemu

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

// The types of item.
const (
	kindMessage = "message"
	kindCall    = "function_call"
	kindOutput  = "function_call_output"
)

// conversation is what the service remembers. At xAI it can outlive a connection.
type conversation struct {
	id string
	// holder and left belong to the server's lock.
	holder *conn
	left   time.Time

	mu        sync.Mutex
	items     []*item
	forgotten []string // call ids
	billed    float64  // seconds
}

type item struct {
	id, kind string
	role     llm.Role
	text     string // a message's words, or a call's output
	call     llm.ToolCall
	spoken   bool          // the message is sound, and text its transcript
	audio    time.Duration // sent so far, if the assistant spoke it
}

func (i *item) wire(status string) Object {
	object := Object{"id": i.id, "object": "realtime.item", "type": i.kind, "status": status}
	switch i.kind {
	case kindCall:
		object["call_id"], object["name"], object["arguments"] = i.call.ID, i.call.Name, string(i.call.Arguments)
	case kindOutput:
		object["call_id"], object["output"] = i.call.ID, i.text
	default:
		direction := "output"
		if i.role == llm.RoleUser {
			direction = "input"
		}
		part := Object{"type": direction + "_text", "text": i.text}
		if i.spoken {
			part = Object{"type": direction + "_audio", "transcript": i.text}
		}
		object["role"], object["content"] = i.role, []Object{part}
	}
	return object
}

func (c *conversation) find(kind, callID string) *item {
	if i := slices.IndexFunc(c.items, func(i *item) bool { return i.kind == kind && i.call.ID == callID }); i >= 0 {
		return c.items[i]
	}
	return nil
}

func (c *conversation) isOpenCall(i *item) bool {
	return i.kind == kindCall && c.find(kindOutput, i.call.ID) == nil
}

func (c *conversation) forgetOpenCalls() {
	var kept []*item
	for _, i := range c.items {
		if c.isOpenCall(i) {
			c.forgotten = append(c.forgotten, i.call.ID)
		} else {
			kept = append(kept, i)
		}
	}
	c.items = kept
}

// messages is the conversation for the script's model, which needs each call to
// be followed by its result. Where the talk went on with a call open, a stand-in
// follows the call, and the true result appears where it arrived.
func (c *conversation) messages() []llm.Message {
	var messages []llm.Message
	var waiting []llm.ToolCall
	moveOn := func() {
		for _, call := range waiting {
			result := llm.ToolResult{CallID: call.ID, Name: call.Name, Output: "The call is still running."}
			messages = append(messages, llm.Message{Role: llm.RoleTool, Result: &result})
		}
		waiting = nil
	}
	for _, i := range c.items {
		switch i.kind {
		case kindCall:
			if len(messages) == 0 || messages[len(messages)-1].Role != llm.RoleAssistant {
				moveOn()
				messages = append(messages, llm.Message{Role: llm.RoleAssistant})
			}
			last := &messages[len(messages)-1]
			last.Calls, waiting = append(last.Calls, i.call), append(waiting, i.call)
		case kindOutput:
			result := llm.ToolResult{CallID: i.call.ID, Name: i.call.Name, Output: i.text}
			if at := slices.IndexFunc(waiting, func(call llm.ToolCall) bool { return call.ID == i.call.ID }); at >= 0 {
				waiting = slices.Delete(waiting, at, at+1)
				messages = append(messages, llm.Message{Role: llm.RoleTool, Result: &result})
			} else {
				moveOn()
				messages = append(messages, llm.LateResult(result))
			}
		default:
			if i.text != "" {
				moveOn()
				messages = append(messages, llm.Message{Role: i.role, Text: i.text})
			}
		}
	}
	moveOn()
	return messages
}

func callOf(from Fields) llm.ToolCall {
	return llm.ToolCall{ID: from.Text("call_id"), Name: from.Text("name"), Arguments: json.RawMessage(from.Text("arguments"))}
}
