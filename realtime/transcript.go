package realtime

import (
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/tools"
)

// transcriptLength is how many entries a conversation holds in memory.
const transcriptLength = 1000

// entry is a message or a step.
type entry struct {
	message  Message
	step     *tools.Step
	card     *approval.Approval // the step's, if it has had one in this conversation
	question *approval.Approval // the latest that the step has asked
	// untold: typed words, or a step's outcome, that the model has yet to be given.
	untold bool
}

func (e *entry) id() string {
	if e.step != nil {
		return e.step.ID
	}
	return e.message.ID
}

func (e *entry) event() Event {
	if e.step != nil {
		return stepEvent(*e.step)
	}
	return messageEvent(e.message)
}

// callID stands in for the provider's own id, which another provider may refuse.
func (e *entry) callID() string { return "call_" + strings.ReplaceAll(e.step.ID, "-", "") }

// transcript is the conversation as the loop knows it, oldest first. It is what
// a new provider session starts from.
type transcript struct {
	entries []*entry
	untold  []*entry
}

func (t *transcript) add(e *entry) *entry {
	if len(t.entries) >= transcriptLength {
		t.entries = slices.Delete(t.entries, 0, 1)
	}
	at := len(t.entries)
	for at > 0 && t.entries[at-1].id() > e.id() { // a late transcript takes its reserved place
		at--
	}
	t.entries = slices.Insert(t.entries, at, e)
	return e
}

// prepend puts what was stored before the conversation began ahead of the rest.
func (t *transcript) prepend(stored []*entry) {
	if len(t.entries) > 0 {
		own := map[string]bool{} // not told by order: another node's clock may be ahead
		for _, e := range t.entries {
			own[e.id()] = true
		}
		stored = slices.DeleteFunc(stored, func(e *entry) bool { return own[e.id()] })
	}
	t.entries = append(stored, t.entries...)
}

func (t *transcript) lastSaid() string {
	for _, e := range slices.Backward(t.entries) {
		if e.message.Role == roleUser {
			return e.message.Text
		}
	}
	return ""
}

func (t *transcript) tellLater(e *entry) {
	if !e.untold {
		e.untold, t.untold = true, append(t.untold, e)
	}
}

// takeUntold returns what the model has yet to be given, and counts it as told.
func (t *transcript) takeUntold() []llm.Message {
	var messages []llm.Message
	slices.SortFunc(t.untold, func(a, b *entry) int { return strings.Compare(a.id(), b.id()) })
	for _, e := range t.untold {
		if e.untold = false; e.step != nil {
			messages = append(messages, llm.LateResult(e.step.ForModel(e.callID())))
		} else {
			messages = append(messages, llm.Message{Role: llm.RoleUser, Text: e.message.Text})
		}
	}
	t.untold = nil
	return messages
}

// history returns the newest entries that fit in budget bytes, as a model sees
// them. Every call is followed by a result, if only one that says "not yet".
func (t *transcript) history(budget int) []llm.Message {
	var newestFirst []llm.Message
	for _, e := range slices.Backward(t.entries) {
		if budget <= 0 {
			break
		}
		switch m := e.message; {
		case e.step != nil:
			step := *e.step
			if e.untold {
				step.Status = tools.Running
			}
			result := step.ForModel(e.callID())
			call := llm.ToolCall{ID: result.CallID, Name: step.ModelName, Arguments: step.Arguments}
			newestFirst = append(newestFirst,
				llm.Message{Role: llm.RoleTool, Result: &result}, llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{call}})
			budget -= len(result.Output) + len(call.Arguments)
		case !e.untold && m.Role != roleNotice && strings.TrimSpace(m.Text) != "":
			newestFirst = append(newestFirst, llm.Message{Role: llm.Role(m.Role), Text: m.Text})
			budget -= len(m.Text)
		}
	}
	slices.Reverse(newestFirst)
	return newestFirst
}
