package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Vendors want the user to speak first and last.
const (
	opening = "[The conversation begins.]"
	nudge   = "[Continue.]"
)

// history turns messages from any source into turns.
type history struct {
	turns   []Turn
	usedIDs map[string]bool
}

// turnsOf arranges messages as Prompt.Turns describes. It restores what author
// wrote privately, but only since the user last spoke: no vendor needs older
// reasoning, and Anthropic refuses it once the text before it has changed.
func turnsOf(messages []llm.Message, author string) []Turn {
	h := history{usedIDs: map[string]bool{}}
	results, answered := pair(messages)
	lastUser := -1
	for i, m := range messages {
		if m.Role == llm.RoleUser {
			lastUser = i
		}
	}
	for i, m := range messages {
		switch {
		case m.Role == llm.RoleAssistant:
			written, _ := m.Vendor.(*original)
			if i < lastUser || !written.matches(m, author) {
				written = nil
			}
			h.addAssistant(m, written, results[i])
		case m.Role != llm.RoleTool:
			h.add(llm.RoleUser, Part{Text: m.Text})
		case !answered[i] && m.Result != nil:
			h.add(llm.RoleUser, Part{Text: llm.LateResult(*m.Result).Text})
		}
	}
	if len(h.turns) == 0 || h.turns[0].Role != llm.RoleUser {
		h.turns = slices.Insert(h.turns, 0, Turn{Role: llm.RoleUser, Parts: []Part{{Text: opening}}})
	}
	if h.turns[len(h.turns)-1].Role == llm.RoleAssistant {
		h.add(llm.RoleUser, Part{Text: nudge})
	}
	return h.turns
}

// pair finds the results of each message's calls, and which messages hold them.
func pair(messages []llm.Message) (results [][]llm.ToolResult, answered []bool) {
	results, answered = make([][]llm.ToolResult, len(messages)), make([]bool, len(messages))
	waiting := map[string][]*llm.ToolResult{}
	for i, m := range messages {
		results[i] = make([]llm.ToolResult, len(m.Calls))
		for j, call := range m.Calls {
			results[i][j] = llm.ToolResult{Output: "The outcome of this call is not known.", Failed: true}
			waiting[call.ID] = append(waiting[call.ID], &results[i][j])
		}
		if m.Role == llm.RoleTool && m.Result != nil {
			if queue := waiting[m.Result.CallID]; len(queue) > 0 {
				*queue[0], waiting[m.Result.CallID], answered[i] = *m.Result, queue[1:], true
			}
		}
	}
	return results, answered
}

func (o *original) matches(m llm.Message, author string) bool {
	return o != nil && o.author == author &&
		slices.EqualFunc(o.callIDs, m.Calls, func(id string, call llm.ToolCall) bool { return id == call.ID })
}

func (h *history) addAssistant(m llm.Message, written *original, results []llm.ToolResult) {
	var parts []Part
	if written != nil {
		parts = written.withText(m.Text)
	} else {
		parts = []Part{{Text: m.Text}}
		for range m.Calls {
			parts = append(parts, Part{Call: &llm.ToolCall{}})
		}
	}
	n := 0
	for _, part := range parts {
		if part.Call != nil {
			call := m.Calls[n]
			part.Call = &llm.ToolCall{ID: h.id(part.Call.ID, call.ID), Name: safeName(call.Name), Arguments: object(call.Arguments)}
			results[n].CallID, results[n].Name = part.Call.ID, part.Call.Name
			results[n].Output = cmp.Or(results[n].Output, "(no output)")
			n++
		}
		h.add(llm.RoleAssistant, part)
	}
	for i := range results {
		h.add(llm.RoleTool, Part{Result: &results[i]})
	}
}

// withText returns the parts, saying text: a barge-in may have shortened it.
func (o *original) withText(text string) []Part {
	if text == o.text {
		return o.parts
	}
	var parts []Part
	for _, part := range o.parts {
		switch {
		case part.Text != "" && text == "":
			continue
		case part.Text != "":
			part.Text, text = text, ""
		case part.Call != nil && text != "":
			parts, text = append(parts, Part{Text: text}), ""
		}
		parts = append(parts, part)
	}
	return parts
}

// add leaves out blank text, which vendors refuse.
func (h *history) add(role llm.Role, part Part) {
	reasoning := part.isReasoning() && part.Private != nil
	if !reasoning && part.Call == nil && part.Result == nil && strings.TrimSpace(part.Text) == "" {
		return
	}
	if len(h.turns) == 0 || h.turns[len(h.turns)-1].Role != role {
		h.turns = append(h.turns, Turn{Role: role})
	}
	last := &h.turns[len(h.turns)-1]
	last.Parts = append(last.Parts, part)
}

// id is the vendor's own if it is usable. Otherwise it is nine letters and
// digits, which Mistral demands and all accept, and the same in each request so
// that prompt caches hit.
func (h *history) id(vendors, ours string) string {
	id := vendors
	for salt := ""; id == "" || h.usedIDs[id]; salt = fmt.Sprint(id, len(h.usedIDs)) {
		sum := sha256.Sum256([]byte(ours + salt))
		id = base32.StdEncoding.EncodeToString(sum[:])[:9]
	}
	h.usedIDs[id] = true
	return id
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// safeName keeps a name that a model once made up from spoiling the thread.
func safeName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "_")
	return cmp.Or(name[:min(len(name), 64)], "unknown")
}

// object does the same for arguments that are not a JSON object.
func object(arguments json.RawMessage) json.RawMessage {
	if bytes.HasPrefix(bytes.TrimSpace(arguments), []byte("{")) && json.Valid(arguments) {
		return arguments
	}
	return json.RawMessage("{}")
}
