package realtimeemu

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

var legalCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,32}$`)

// create handles conversation.item.create.
func (c *conn) create(ctx context.Context, from Fields) (fault *Fault) {
	added := &item{id: cmp.Or(from.Text("id"), newID("item")), kind: from.Text("type"), call: callOf(from)}
	switch {
	case added.kind == kindMessage:
		added.role, added.text, fault = readMessage(from)
	case added.kind == kindCall:
		if !legalCallID.MatchString(added.call.ID) || c.conversation.find(kindCall, added.call.ID) != nil || len(added.call.Arguments) == 0 {
			fault = Invalid("invalid_value", "The call %q has an illegal or repeated id, or no arguments.", added.call.ID)
		}
	case added.kind == kindOutput:
		fault = c.readOutput(added, from)
	case added.kind == "force_message" && c.dialect.Grok:
		_, text, fault := readMessage(from)
		if fault != nil {
			return fault
		}
		return c.open(ctx, &reply{verbatim: text})
	default:
		fault = Invalid("invalid_value", "Invalid value: %q is no item type.", added.kind)
	}
	if fault == nil {
		c.add(added, "completed")
	}
	return fault
}

func readMessage(from Fields) (role llm.Role, text string, fault *Fault) {
	role, kind := llm.RoleUser, "input_text"
	switch from.Text("role") {
	case "user", "system":
	case "assistant":
		role, kind = llm.RoleAssistant, "output_text"
	default:
		return "", "", Invalid("invalid_value", "Invalid value: %q is no role.", from.Text("role"))
	}
	for _, value := range from.List("content") {
		part := fields(value)
		if part.Text("type") != kind {
			return "", "", Invalid("invalid_value", "The content of this role must be %q, not %q.", kind, part.Text("type"))
		}
		text += part.Text("text")
	}
	if text == "" {
		fault = Invalid("missing_required_parameter", "A message needs text.")
	}
	return role, text, fault
}

func (c *conn) readOutput(added *item, from Fields) *Fault {
	id := added.call.ID
	call := c.conversation.find(kindCall, id)
	output, isText := from["output"].(string)
	switch {
	case call == nil:
		// OpenAI does not tell a client that it has forgotten; xAI's replay does.
		unknowable := !c.dialect.Grok && slices.Contains(c.conversation.forgotten, id)
		return Invalid("invalid_tool_call_id", "Tool call ID %q not found in conversation.", id).excusedIf(unknowable)
	case !c.conversation.isOpenCall(call):
		return Invalid("invalid_value", "The call %q already has its output.", id)
	case !isText:
		return Invalid("invalid_type", "'item.output' must be a string.")
	}
	added.call, added.text = call.call, output
	return nil
}

// add appends an item to the conversation and says so.
func (c *conn) add(added *item, status string) {
	var previous any
	if items := c.conversation.items; len(items) > 0 {
		previous = items[len(items)-1].id
	}
	c.conversation.items = append(c.conversation.items, added)
	wire := added.wire(status)
	if c.dialect.Grok && added.kind == kindCall {
		wire["role"], wire["arguments"] = "tool", ""
	}
	c.send("conversation.item.added", Object{"item": wire, "previous_item_id": previous})
	if status == "completed" {
		c.itemDone(added, status)
	}
}

func (c *conn) itemDone(done *item, status string) {
	if !c.dialect.Grok {
		c.send("conversation.item.done", Object{"item": done.wire(status)})
	}
}

// replay sends a resumed conversation, as text and under new ids.
func (c *conn) replay(quirks Quirks) {
	c.conversation.items = slices.DeleteFunc(c.conversation.items, func(i *item) bool {
		return quirks.DropTyped && i.role == llm.RoleUser && !i.spoken
	})
	for _, kept := range c.conversation.items {
		kept.id, kept.audio = newID("item"), 0
		wire := kept.wire("completed")
		if kept.kind == kindMessage {
			wire["content"] = []Object{{"type": "text", "text": kept.text}}
		}
		c.send("conversation.item.added", Object{"item": wire, "previous_item_id": nil})
	}
}

// truncate keeps the share of an item's words that matches the share of its sound.
func (c *conn) truncate(event Fields) *Fault {
	id, end := event.Text("item_id"), time.Duration(event.Number("audio_end_ms"))*time.Millisecond
	at := slices.IndexFunc(c.conversation.items, func(i *item) bool { return i.id == id })
	if at < 0 {
		return Invalid("item_truncate_invalid_item_id", "Cannot truncate %q: no such item.", id)
	}
	cut := c.conversation.items[at]
	switch {
	case !event.Has("content_index"), !event.Has("audio_end_ms"):
		return Invalid("missing_required_parameter", "A truncation needs content_index and audio_end_ms.")
	case cut.audio == 0:
		return Invalid("unsupported_content_type", "Only assistant audio can be truncated.")
	case end < 0 || end > cut.audio:
		return Invalid("invalid_value", "Cannot truncate %v of audio at %v.", cut.audio, end)
	}
	words := strings.Fields(cut.text)
	cut.text, cut.audio = strings.Join(words[:int64(len(words))*int64(end)/int64(cut.audio)], " "), end
	c.send("conversation.item.truncated", Object{"item_id": id, "content_index": 0, "audio_end_ms": end.Milliseconds()})
	return nil
}
