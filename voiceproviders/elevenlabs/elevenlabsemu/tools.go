package elevenlabsemu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

type toolWait struct {
	tool  object
	until time.Time // zero if there is no limit
}

// dispatches reports whether a tool takes the name and arguments of another.
func dispatches(tool object) bool {
	return field[string](tool, "parameters.properties.name.type") == "string" && field[string](tool, "parameters.properties.arguments.type") == "string"
}

// call makes the script's call through a stored tool: its own, or one that dispatches.
func (c *conversation) call(call llm.ToolCall) {
	tool := lookUp(c.tools, "name", call.Name)
	i := slices.IndexFunc(c.tools, dispatches)
	if tool == nil && i < 0 {
		c.server.Violate("the agent has no way to call %s", call.Name)
		return
	}
	call = c.Call(call)
	var parameters any = call.Arguments
	if tool == nil {
		tool, parameters = c.tools[i], object{"name": call.Name, "arguments": string(call.Arguments)}
	}
	wait := toolWait{tool: tool}
	if limit := cmp.Or(c.quirks.ToolTimeout, seconds(field[float64](tool, "response_timeout_secs"))); limit > 0 {
		wait.until = time.Now().Add(limit)
	}
	c.waits[call.ID], c.stirred = wait, time.Now()
	// It comes whether or not the agent lists it.
	c.send("client_tool_call", "client_tool_call", object{"tool_name": tool["name"], "tool_call_id": call.ID, "parameters": parameters, "event_id": c.eventID()})
	if tool["expects_response"] != true {
		c.lapse(call.ID, "The tool was called.")
	}
}

// guarded reports whether an open call shuts the user out.
func (c *conversation) guarded() bool {
	return !c.quirks.Interruptible && slices.ContainsFunc(c.Open(), func(call llm.ToolCall) bool {
		return c.waits[call.ID].tool["interruption_mode"] != "allow"
	})
}

// lapse closes a call without the client.
func (c *conversation) lapse(id, output string) {
	c.Settle(id, output, true)
	delete(c.waits, id)
	c.lapsed[id] = true
}

func (c *conversation) result(m *clientMessage) *refusal {
	wait, open := c.waits[m.ToolCallID]
	switch {
	case m.Result == nil || m.IsError == nil:
		return violation("A tool result needs a string result, and is_error.")
	case c.lapsed[m.ToolCallID]:
		delete(c.lapsed, m.ToolCallID)
		return nil
	case !open:
		return violation(fmt.Sprintf("No call is open with the id %q.", m.ToolCallID))
	}
	output, failed := *m.Result, *m.IsError
	var failure struct{ Status, Message string } // as a model would read it
	if failed && wait.tool["tool_error_handling_mode"] != "passthrough" {
		output = "The tool failed."
	} else if json.Unmarshal([]byte(output), &failure) == nil && failure.Status == "not_completed" {
		output, failed = failure.Message, true
	}
	c.Settle(m.ToolCallID, output, failed)
	delete(c.waits, m.ToolCallID)
	c.ended(m.ToolCallID, wait.tool, *m.IsError)
	return nil
}

// ended reports a call's end, and answers once it was the last, under the same event id.
func (c *conversation) ended(id string, tool object, isError bool) {
	c.event("agent_tool_response", "agent_tool_response", object{
		"tool_name": tool["name"], "tool_call_id": id, "tool_type": "client", "is_error": isError, "is_called": true,
	})
	if len(c.Open()) == 0 {
		c.takeHeld()
		c.reply()
	}
}
