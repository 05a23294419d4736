// Package mind is the model's side of an emulated conversation, for services
// that take turns by themselves.
package mind

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Running stands in a model's context for the result of a call that has none yet.
const Running = "The tool is still running."

// Mind holds one conversation, and runs at most one turn of the model at a time.
// Its lock also guards the emulator's state. Methods need that lock, unless they
// say otherwise.
type Mind struct {
	sync.Mutex
	Instructions string
	Tools        []llm.Tool
	Messages     []llm.Message // open calls join them when they are settled

	open  []openCall
	stop  context.CancelFunc // of the turn under way
	done  chan struct{}      // closed when the latest turn has returned
	turns sync.WaitGroup
}

type openCall struct {
	llm.ToolCall
	at int // len(Messages) when it was made
}

// Add appends a message that is only text.
func (m *Mind) Add(role llm.Role, text string) {
	if text != "" {
		m.Messages = append(m.Messages, llm.Message{Role: role, Text: text})
	}
}

// Call opens a call, and returns it with what the script left out filled in.
func (m *Mind) Call(call llm.ToolCall) llm.ToolCall {
	if call.ID == "" {
		call.ID = "call_" + rand.Text()
	}
	if len(call.Arguments) == 0 {
		call.Arguments = json.RawMessage("{}")
	}
	m.open = append(m.open, openCall{call, len(m.Messages)})
	return call
}

// Open returns the calls that await a result.
func (m *Mind) Open() (calls []llm.ToolCall) {
	for _, call := range m.open {
		calls = append(calls, call.ToolCall)
	}
	return calls
}

// Forget drops the open calls as if they had never been made.
func (m *Mind) Forget() { m.open = nil }

// Settle gives an open call its result, or reports that there is no such call.
func (m *Mind) Settle(id, output string, failed bool) (llm.ToolCall, bool) {
	i := slices.IndexFunc(m.open, func(call openCall) bool { return call.ID == id })
	if i < 0 {
		return llm.ToolCall{}, false
	}
	call := m.open[i]
	m.open = slices.Delete(m.open, i, i+1)

	// The call joins the message of its siblings, unless the talk has moved on.
	caller := len(m.Messages) - 1
	for caller >= 0 && m.Messages[caller].Role == llm.RoleTool {
		caller--
	}
	joins := caller >= 0 && m.Messages[caller].Role == llm.RoleAssistant &&
		(caller == call.at-1 || caller == call.at && m.Messages[caller].Text == "")
	if !joins {
		caller, m.Messages = len(m.Messages), append(m.Messages, llm.Message{Role: llm.RoleAssistant})
	}
	m.Messages[caller].Calls = append(slices.Clip(m.Messages[caller].Calls), call.ToolCall)
	m.Messages = append(m.Messages, result(call.ToolCall, output, failed))
	return call.ToolCall, true
}

func result(call llm.ToolCall, output string, failed bool) llm.Message {
	return llm.Message{Role: llm.RoleTool, Result: &llm.ToolResult{CallID: call.ID, Name: call.Name, Output: output, Failed: failed}}
}

// Request is what the model sees now.
func (m *Mind) Request() llm.Request {
	messages := slices.Clone(m.Messages)
	for _, call := range slices.Backward(m.open) {
		asked := llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{call.ToolCall}}
		for call.at < len(messages) && messages[call.at].Role == llm.RoleTool {
			call.at++
		}
		messages = slices.Insert(messages, call.at, asked, result(call.ToolCall, Running, false))
	}
	return llm.Request{Instructions: m.Instructions, Tools: m.Tools, Messages: messages}
}

// Start replaces the turn under way by one that runs, without the lock, on the present context.
func (m *Mind) Start(turn func(ctx context.Context, request llm.Request)) {
	m.Stop()
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	request, earlier, done := m.Request(), m.done, make(chan struct{})
	m.done = done
	m.turns.Go(func() {
		defer close(done)
		if earlier != nil {
			<-earlier // so that a script is asked in order
		}
		turn(ctx, request)
	})
}

// Busy reports whether a turn has been started and not stopped.
func (m *Mind) Busy() bool { return m.stop != nil }

// Stop ends the turn under way, if any.
func (m *Mind) Stop() {
	if m.Busy() {
		m.stop()
		m.stop = nil
	}
}

// Within takes the lock and runs step, unless the turn has been stopped.
func (m *Mind) Within(turn context.Context, step func()) error {
	m.Lock()
	defer m.Unlock()
	if err := turn.Err(); err != nil {
		return err
	}
	step()
	return nil
}

// Do takes the lock and runs step.
func (m *Mind) Do(step func()) { _ = m.Within(context.Background(), step) }

// Wait returns when every stopped turn has returned. It must not hold the lock.
func (m *Mind) Wait() { m.turns.Wait() }

// JSON encodes a message, leaving the characters of its strings as they are.
func JSON(message any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		panic("the script produced something that is not JSON: " + err.Error())
	}
	return bytes.TrimSpace(out.Bytes())
}
