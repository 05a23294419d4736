package voicetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Model is an llm.Model that gives its queued answers in turn, then "Okay.",
// and keeps what it was asked. The zero value is ready.
type Model struct {
	mu       sync.Mutex
	answers  []answer
	requests []llm.Request
}

type answer struct {
	message llm.Message
	err     error
}

// Say queues an answer.
func (m *Model) Say(text string, calls ...llm.ToolCall) {
	m.queue(answer{message: llm.Message{Role: llm.RoleAssistant, Text: text, Calls: calls}})
}

// Fail queues a failure.
func (m *Model) Fail(err error) { m.queue(answer{err: err}) }

func (m *Model) queue(a answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers = append(m.answers, a)
}

// Stream implements llm.Model. Each message read and each word said costs one token.
func (m *Model) Stream(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	next := answer{message: llm.Message{Role: llm.RoleAssistant, Text: "Okay."}}
	m.mu.Lock()
	m.requests = append(m.requests, req)
	if len(m.answers) > 0 {
		next, m.answers = m.answers[0], m.answers[1:]
	}
	m.mu.Unlock()
	if next.err != nil {
		return llm.Reply{}, next.err
	}
	if next.message.Text != "" {
		onText(next.message.Text)
	}
	usage := llm.Usage{InputTokens: int64(len(req.Messages)), OutputTokens: int64(len(strings.Fields(next.message.Text)))}
	return llm.Reply{Message: next.message, Usage: usage}, nil
}

// Requests returns every request so far.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Context returns the messages of the latest request, a line each:
// "user: Hi", "assistant: Hello", `call: book {"day":1}`, "tool: done".
func (m *Model) Context() []string {
	requests := m.Requests()
	if len(requests) == 0 {
		return nil
	}
	var lines []string
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == llm.RoleTool {
			message.Text = message.Result.Output
		}
		if message.Text != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", message.Role, message.Text))
		}
		for _, call := range message.Calls {
			lines = append(lines, fmt.Sprintf("call: %s %s", call.Name, call.Arguments))
		}
	}
	return lines
}
