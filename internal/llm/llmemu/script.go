package llmemu

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Rule is one answer of a Script.
type Rule struct {
	// When is text that the newest message, or tool result, must hold. Empty matches any.
	When  string `json:"when"`
	Say   string `json:"say"`
	Calls []Call `json:"calls"`
	// Fail answers with an error instead.
	Fail    bool `json:"fail"`
	DelayMS int  `json:"delay_ms"`
}

// Call is a tool call, by the name that the model knows: "records__book_session".
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// Script is a model that answers by rule, not by turn, so several conversations can
// share it at once. With no rule that fits, it repeats the newest message. The zero value is ready.
type Script struct {
	mu       sync.Mutex
	rules    []Rule
	requests []llm.Request
}

// Set replaces the rules. The first that fits answers.
func (s *Script) Set(rules ...Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = rules
}

// Requests returns every request so far.
func (s *Script) Requests() []llm.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Stream implements llm.Model. A request costs a token for each message, and an answer one.
func (s *Script) Stream(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	newest := req.Messages[len(req.Messages)-1]
	if newest.Role == llm.RoleTool {
		newest.Text = newest.Result.Output
	} else if i := strings.LastIndex(newest.Text, "\n\n"); i >= 0 { // adapters join a user's messages that follow each other
		newest.Text = newest.Text[i+2:]
	}
	rule := Rule{Say: newest.Text}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	if i := slices.IndexFunc(s.rules, func(r Rule) bool { return strings.Contains(newest.Text, r.When) }); i >= 0 {
		rule = s.rules[i]
	}
	s.mu.Unlock()

	select {
	case <-time.After(time.Duration(rule.DelayMS) * time.Millisecond):
	case <-ctx.Done():
		return llm.Reply{}, ctx.Err()
	}
	if rule.Fail {
		return llm.Reply{}, errors.New("the script says to fail")
	}
	message := llm.Message{Role: llm.RoleAssistant, Text: rule.Say}
	for _, call := range rule.Calls {
		message.Calls = append(message.Calls, llm.ToolCall{ID: "call_" + rand.Text(), Name: call.Name, Arguments: json.RawMessage(cmp.Or(string(call.Arguments), "{}"))})
	}
	if message.Text != "" {
		onText(message.Text)
	}
	return llm.Reply{Message: message, Usage: llm.Usage{InputTokens: int64(len(req.Messages)), OutputTokens: 1}}, nil
}
