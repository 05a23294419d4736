package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

// What a School's configuration names, and what its assistant says.
const (
	Workspace, Assistant = "school", "tutor"
	Greeting, Answer     = "Welcome.", "Done."
)

// School is the world around a fleet: a text model, a voice, and an MCP server with one
// gated tool. To a message that ends in "ask 3" the assistant answers with three
// tool calls. No two calls ever have the same number as their argument.
type School struct {
	Settings     map[string]any
	ConnectorURL string // of the MCP server

	servers []*httptest.Server
	voice   emulator.Emulator
	numbers atomic.Int64

	mu   sync.Mutex
	runs map[int64][]time.Time
}

// Numbered is the tool's arguments.
type Numbered struct {
	N int64 `json:"n"`
}

// NewSchool serves on loopback until Close.
func NewSchool() *School {
	type object = map[string]any
	s := &School{runs: map[int64][]time.Time{}}
	s.voice = openaiemu.New(emulator.Script{Model: llm.ModelFunc(s.Think), Hear: func(media.Clip) string { return "" }})
	voice, writer, records := s.voice.Config(s.serve(s.voice)), llmemu.New("local", llm.ModelFunc(s.Think)), mcptest.New(mcptest.Tool{Name: "send"})
	s.ConnectorURL = "http://" + s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call Numbered
		if m := mcptest.Peek(r); m.Method == "tools/call" {
			_ = json.Unmarshal(m.Params.Arguments, &call) // other arguments count as number 0, which no card has
			s.mu.Lock()
			s.runs[call.N] = append(s.runs[call.N], time.Now())
			s.mu.Unlock()
		}
		records.ServeHTTP(w, r)
	}))
	s.Settings = object{
		"network":   object{"allow": "127.0.0.1"},
		"providers": object{"openai": object{"api_key": voice.APIKey, "url": voice.URL}},
		"models":    object{"local": object{"api_key": llmemu.Key, "url": writer.URL(s.serve(writer))}},
		"workspaces": []object{{
			"name":       Workspace,
			"connectors": []object{{"name": "records", "url": s.ConnectorURL}},
			"assistants": []object{{"name": Assistant, "greeting": Greeting, "connectors": "records", "model": object{"provider": "local", "name": "instant"},
				"voice": object{"provider": "openai", "model": voice.Model, "voice": voice.Voice, "options": voice.Options}}},
		}},
	}
	return s
}

func (s *School) serve(h http.Handler) string {
	server := httptest.NewServer(h)
	s.servers = append(s.servers, server)
	return server.Listener.Addr().String()
}

var asks = regexp.MustCompile(`ask (\d+)$`)

// Think is the mind of both the text model and the voice.
func (s *School) Think(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	reply := llm.Message{Role: llm.RoleAssistant}
	if n := len(req.Messages); n > 0 {
		if match := asks.FindStringSubmatch(req.Messages[n-1].Text); match != nil {
			for count, _ := strconv.Atoi(match[1]); count > 0; count-- {
				reply.Calls = append(reply.Calls, llm.ToolCall{ID: "call_" + rand.Text(), Name: "records__send", Arguments: fmt.Appendf(nil, `{"n":%d}`, s.numbers.Add(1))})
			}
			return llm.Reply{Message: reply}, nil
		}
	}
	reply.Text = Answer
	onText(reply.Text)
	return llm.Reply{Message: reply}, nil
}

// TakeRuns empties the MCP server's own log, which says when each request with a number reached it.
func (s *School) TakeRuns() (runs map[int64][]time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs, s.runs = s.runs, map[int64][]time.Time{}
	return runs
}

// Close follows the fleet's.
func (s *School) Close() {
	s.voice.Close()
	for _, server := range s.servers {
		server.Close()
	}
}

// Card is an approval of the School's tool.
type Card struct {
	ID, State, Run, Reason string
	ThreadID               string `json:"thread_id"`
	Arguments              Numbered
}

// Ask has the learner's node raise cards in a new thread, and does not wait for them.
func Ask(ctx context.Context, learner *client.Client, cards int) (thread string, _ error) {
	var made struct{ ID string }
	if err := learner.Do(ctx, http.MethodPost, "/v1/threads", map[string]string{"assistant": Assistant}, &made); err != nil {
		return "", err
	}
	return made.ID, learner.Do(ctx, http.MethodPost, "/v1/threads/"+made.ID+"/messages", map[string]string{"text": fmt.Sprint("ask ", cards)}, nil)
}

// Cards lists the learner's cards in a state; "" is any.
func Cards(ctx context.Context, learner *client.Client, state string) (all []Card, _ error) {
	for before := ""; ; {
		var page struct {
			Approvals []Card
			Next      string
		}
		if err := learner.Do(ctx, http.MethodGet, "/v1/approvals?limit=200&state="+state+"&before="+before, nil, &page); err != nil {
			return nil, err
		}
		if all, before = append(all, page.Approvals...), page.Next; before == "" {
			return all, nil
		}
	}
}
