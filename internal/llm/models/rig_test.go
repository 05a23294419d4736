package models_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
)

var providers = []string{"anthropic", "bedrock", "gemini", "openai", "xai", "mistral", "ollama"}

// rig is a real adapter that talks to its emulator, which asks a script.
type rig struct {
	*llmemu.Server
	t      *testing.T
	config models.Config
	model  llm.Model

	mu    sync.Mutex
	reply llm.Message
	heard llm.Request
}

func newRig(t *testing.T, provider string) *rig {
	r := &rig{t: t, reply: assistant("Hello there, Ann.")}
	r.Server = llmemu.New(provider, llm.ModelFunc(func(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		r.mu.Lock()
		reply := r.reply
		r.heard = req
		r.mu.Unlock()
		for word := range strings.SplitAfterSeq(reply.Text, " ") {
			onText(word)
		}
		return llm.Reply{Message: reply, Usage: llm.Usage{InputTokens: 120, OutputTokens: 30}}, nil
	}))
	network := &testkit.Network{}
	r.config = models.Config{Provider: provider, APIKey: llmemu.Key, URL: r.URL(network.Serve(t, r)), Dial: network.Dial}
	if provider == "ollama" {
		r.config.Name = "qwen3"
	}
	r.configure(func(*models.Config) {})
	t.Cleanup(func() {
		if v := r.Violations(); len(v) > 0 {
			t.Errorf("violations: %q", v)
		}
	})
	return r
}

// each runs test on fake time against these providers, or against all.
func each(t *testing.T, test func(t *testing.T, r *rig), only ...string) {
	if only == nil {
		only = providers
	}
	for _, provider := range only {
		t.Run(provider, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newRig(t, provider)) })
		})
	}
}

func (r *rig) configure(change func(*models.Config)) {
	r.t.Helper()
	change(&r.config)
	var err error
	if r.model, err = models.New(r.config); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) script(reply llm.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
}

// request is what the script was last asked.
func (r *rig) request() llm.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard
}

func (r *rig) try(req llm.Request) (reply llm.Reply, shown string, err error) {
	reply, err = r.model.Stream(r.t.Context(), req, func(text string) { shown += text })
	return reply, shown, err
}

func (r *rig) send(req llm.Request) llm.Reply {
	r.t.Helper()
	reply, shown, err := r.try(req)
	if err != nil {
		r.t.Fatal(err)
	}
	equal(r.t, "shown text", shown, reply.Message.Text)
	return reply
}

// ask sends messages with the usual tools.
func (r *rig) ask(messages ...llm.Message) llm.Message {
	r.t.Helper()
	return r.send(llm.Request{Instructions: "Be brief.", Messages: messages, Tools: tools("grades", "email")}).Message
}

// fails expects a greeting to fail with cause.
func (r *rig) fails(cause upstream.Cause) upstream.Error {
	r.t.Helper()
	reply, _, err := r.try(hello)
	e, ok := errors.AsType[*upstream.Error](err)
	if !ok || e.Cause != cause || e.Provider != models.Label(r.config.Provider) || len(reply.Message.Calls) > 0 {
		r.t.Fatalf("got %+v and error %v, want only the error %q", reply.Message, err, cause)
	}
	return *e
}

var hello = llm.Request{Messages: []llm.Message{user("Hi")}}

func user(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }

func assistant(text string, calls ...llm.ToolCall) llm.Message {
	return llm.Message{Role: llm.RoleAssistant, Text: text, Calls: calls}
}

func call(id, name, arguments string) llm.ToolCall {
	return llm.ToolCall{ID: id, Name: name, Arguments: []byte(arguments)}
}

func result(id, output string) llm.Message {
	return llm.Message{Role: llm.RoleTool, Result: &llm.ToolResult{CallID: id, Output: output}}
}

// answered is m followed by a result for each of its calls.
func answered(m llm.Message) []llm.Message {
	messages := []llm.Message{m}
	for _, c := range m.Calls {
		messages = append(messages, result(c.ID, "done"))
	}
	return messages
}

func loop(m llm.Message) []llm.Message { return slices.Insert(answered(m), 0, user("Hi")) }

func tools(names ...string) (all []llm.Tool) {
	for _, name := range names {
		all = append(all, llm.Tool{Name: name, Description: "Does " + name, Schema: []byte(`{"type":"object","properties":{}}`)})
	}
	return all
}

// outline writes messages without their ids, which are the vendor's business.
func outline(messages ...llm.Message) string {
	var lines []string
	for _, m := range messages {
		line := string(m.Role) + ":" + m.Text
		for _, c := range m.Calls {
			line += " " + c.Name + string(c.Arguments)
		}
		if m.Result != nil {
			line += m.Result.Name + "=" + m.Result.Output
			if m.Result.Failed {
				line += "!"
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "|")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %.2000q", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in %.2000q", unwanted, text)
	}
}
