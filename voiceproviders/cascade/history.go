package cascade

import (
	"slices"

	"github.com/sayso-voice/sayso/internal/llm"
)

// history is the conversation as the model will see it. A reply and the results
// of its calls get their places up front, so they stay together and in order
// however late they are filled in or trimmed.
type history struct {
	messages []llm.Message
	held     []llm.Message  // from the learner, and not yet shown to the model
	replies  map[string]int // reply id to index in messages
	open     map[string]int // unanswered call id to the index of its result
	called   map[string]bool
}

func newHistory(past []llm.Message) history {
	return history{messages: slices.Clone(past), replies: map[string]int{}, open: map[string]int{}, called: map[string]bool{}}
}

// waiting reports whether a call lacks its result.
func (h *history) waiting() bool { return len(h.open) > 0 }

func (h *history) hold(messages ...llm.Message) { h.held = append(h.held, messages...) }

// prompt returns what the model must answer, or nil if it had the last word.
// No call may be open.
func (h *history) prompt() []llm.Message {
	h.messages, h.held = append(h.messages, h.held...), nil
	messages := slices.DeleteFunc(slices.Clone(h.messages), func(m llm.Message) bool {
		return m.Role == llm.RoleAssistant && m.Text == "" && len(m.Calls) == 0
	})
	if len(messages) == 0 || messages[len(messages)-1].Role == llm.RoleAssistant {
		return nil
	}
	return messages
}

// reserve gives a reply its place.
func (h *history) reserve(reply string) {
	h.replies[reply] = len(h.messages)
	h.messages = append(h.messages, llm.Message{Role: llm.RoleAssistant})
}

// record fills in the latest reply, and returns the calls that it opens. A call
// with an id that was used before is left out: nobody would answer it.
func (h *history) record(reply string, message llm.Message) []llm.ToolCall {
	calls := message.Calls
	message.Role, message.Calls = llm.RoleAssistant, nil
	for _, call := range calls {
		if !h.called[call.ID] {
			h.called[call.ID], h.open[call.ID] = true, len(h.messages)
			h.messages = append(h.messages, llm.Message{Role: llm.RoleTool})
			message.Calls = append(message.Calls, call)
		}
	}
	h.messages[h.replies[reply]] = message
	return message.Calls
}

// answer reports whether the result's call was open.
func (h *history) answer(result llm.ToolResult) bool {
	i, ok := h.open[result.CallID]
	if ok {
		h.messages[i].Result = &result
		delete(h.open, result.CallID)
	}
	return ok
}

// trim cuts a reply's words down to those heard. Its calls stay.
func (h *history) trim(reply, heard string) {
	i, ok := h.replies[reply]
	if !ok {
		return
	}
	message := &h.messages[i]
	message.Text = heard
	if len(message.Calls) == 0 {
		message.Vendor = nil // it may hold the words that were cut
	}
}
