package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// server is `sayso serve`, and a learner's access to it.
type server struct {
	*process
	client.Client
}

func startServe(t *testing.T, flags ...string) *process {
	t.Helper()
	return start(t, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
}

func serve(t *testing.T, token string, flags ...string) *server {
	t.Helper()
	s := &server{process: startServe(t, flags...)}
	s.URL, s.Token = s.printed(`listening on (\S+) `), token
	return s
}

// withTools waits for the connector's tools, which a call would wait for only briefly.
func (s *server) withTools() *server {
	s.t.Helper()
	s.until("the tools are known", func() bool {
		var list struct{ Assistants []struct{ Commands []string } }
		s.get("/v1/assistants", &list)
		// An admin has the commands for connectors from the start.
		return slices.ContainsFunc(list.Assistants[0].Commands, func(command string) bool { return !strings.Contains(command, "connect") })
	})
	return s
}

func (s *server) address() string { return strings.TrimPrefix(s.URL, "http://") }

func (s *server) get(path string, result any) {
	s.t.Helper()
	must(s.t, s.Do(s.t.Context(), http.MethodGet, path, nil, result))
}

func (s *server) wantApproval(id string, state approval.State, run approval.Run) (a approval.Approval) {
	s.t.Helper()
	s.get("/v1/approvals/"+id, &a)
	equal(s.t, "the approval of "+a.Tool, fmt.Sprint(a.State, "/", a.Run), fmt.Sprint(state, "/", run))
	return a
}

// transcript returns a thread's stored messages, a line each.
func (s *server) transcript(thread string) (lines string) {
	s.t.Helper()
	var page struct{ Events []client.Event }
	s.get("/v1/threads/"+thread+"/events", &page)
	for _, e := range page.Events {
		if e.Type == "transcript" {
			lines += e.Message.Role + ": " + e.Message.Text + "\n"
		}
	}
	return lines
}

// call is `sayso call --json`.
type call struct {
	*process
	next int // events before this one have been passed by await
}

func (s *server) call(flags ...string) *call {
	s.t.Helper()
	return &call{process: start(s.t, append([]string{"call", "--url", s.URL, "--token", s.Token, "--assistant", "tutor", "--json"}, flags...)...)}
}

type event struct {
	client.Event
	MS int64 `json:"t_ms"`
}

func (e event) at() time.Duration { return time.Duration(e.MS) * time.Millisecond }

func (c *call) events() (events []event) {
	c.t.Helper()
	for line := range strings.Lines(c.stdout.String()) {
		if strings.HasSuffix(line, "\n") {
			var e event
			must(c.t, json.Unmarshal([]byte(line), &e))
			events = append(events, e)
		}
	}
	return events
}

// await returns the next event that matches.
func (c *call) await(what string, matches func(event) bool) (found event) {
	c.t.Helper()
	c.until(what, func() bool {
		rest := c.events()[c.next:]
		i := slices.IndexFunc(rest, matches)
		if i >= 0 {
			found, c.next = rest[i], c.next+i+1
		}
		return i >= 0
	})
	return found
}

func (c *call) event(eventType string) event {
	c.t.Helper()
	return c.await(eventType, func(e event) bool { return e.Type == eventType })
}

// reply returns the assistant's next reply that was spoken to its end.
func (c *call) reply() event {
	c.t.Helper()
	return c.await("a reply", func(e event) bool {
		return e.Type == "transcript" && e.Message.Role == "assistant" && e.Message.Final && !e.Message.Interrupted
	})
}

// school is a configuration whose tutor speaks through the xAI emulator and has one connector.
type school struct {
	t     *testing.T
	mind  voicetest.Model
	flags []string
}

func newSchool(t *testing.T, connectorURL, transport string) *school {
	t.Helper()
	s := &school{t: t}
	voice := xaiemu.New(emulator.Script{Model: &s.mind, Hear: func(media.Clip) string { return "Hello." }})
	account := voice.Config(listen(t, voice))
	t.Cleanup(voice.Close)
	s.flags = []string{"--data", t.TempDir(), "--config", writeFile(t, "sayso.yaml", fmt.Appendf(nil, `
network: {allow: [127.0.0.1/32]}
providers:
  xai: {api_key: %s, url: %q}
workspaces:
  - name: school
    connectors: [{name: records, url: %q, transport: %s}]
    assistants: [{name: tutor, voice: {provider: xai}, connectors: [records]}]
`, account.APIKey, account.URL, connectorURL, transport))}
	return s
}

func (s *school) token() string {
	s.t.Helper()
	return strings.TrimSpace(start(s.t, append([]string{"token", "--workspace", "school", "--user", "ada"}, s.flags...)...).succeeds())
}

func (s *school) serve() *server {
	s.t.Helper()
	return serve(s.t, s.token(), s.flags...).withTools()
}

func toolCall(tool, arguments string) llm.ToolCall {
	return llm.ToolCall{ID: "call_" + tool, Name: "records__" + tool, Arguments: json.RawMessage(arguments)}
}

// listen serves handler on loopback until the test ends, and returns its host:port.
func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}
