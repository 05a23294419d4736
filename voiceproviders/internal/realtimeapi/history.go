package realtimeapi

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/sayso-voice/sayso/internal/llm"
)

// legalCallID is what OpenAI takes. History may hold any other vendor's ids.
var legalCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,32}$`)

// historyItems turns an earlier conversation into items.
func historyItems(history []llm.Message) []item {
	var items []item
	ids := map[string]string{} // from each id in history to its latest on the wire
	used := map[string]bool{}
	for _, message := range history {
		if message.Role == llm.RoleTool {
			items = append(items, outputItem(ids[message.Result.CallID], message.Result.Output))
			continue
		}
		if message.Text != "" {
			items = append(items, textItem(message))
		}
		for _, call := range message.Calls {
			id := call.ID
			for n := len(items); used[id] || !legalCallID.MatchString(id); n++ {
				id = "earlier_" + strconv.Itoa(n)
			}
			ids[call.ID], used[id] = id, true
			items = append(items, item{Type: itemCall, CallID: id, Name: call.Name, Arguments: cmp.Or(string(call.Arguments), "{}")})
		}
	}
	return items
}

func textItem(message llm.Message) item {
	if message.Role == llm.RoleAssistant {
		return item{Type: itemText, Role: "assistant", Content: []part{{"output_text", message.Text}}}
	}
	return item{Type: itemText, Role: roleUser, Content: []part{{"input_text", message.Text}}}
}

func outputItem(callID, output string) item {
	return item{Type: itemOutput, CallID: callID, Output: output}
}
