package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

// said is what the learner says in every spoken turn. It is one of the offline
// recogniser's commands; what the assistant makes of it is up to the script.
const said = "get grades"

const (
	grades = "records__get_grades"
	email  = "records__email_tutor"
	book   = "records__book_slot"
)

// scene is a server and everything around it.
type scene struct {
	*testing.T
	provider string
	network  *testkit.Network
	cfg      config.Config
	options  app.Options
	model    *voicetest.Model // the mind of every emulator
	script   emulator.Script
	emulator emulator.Emulator // nil for the offline provider
	chat     *llmemu.Server
	mcp      *mcptest.Server
	app      atomic.Pointer[app.App]
	address  string
	learner  *client.Client
	logs     lockedBuffer
	logLevel slog.Level
	// injects: the test sends calls behind the emulator's back, so it will object to their results.
	injects bool

	// loudIn and quietIn count the samples that the provider has received.
	loudIn, quietIn atomic.Int64
}

// option changes a scene before its server starts.
type option func(*scene)

func (s *scene) assistant() *config.Assistant { return &s.cfg.Workspaces[0].Assistants[0] }
func (s *scene) records() *config.Connector   { return &s.cfg.Workspaces[0].Connectors[0] }

func greeting(text string) option { return func(s *scene) { s.assistant().Greeting = text } }

func answers(text string) func(context.Context, json.RawMessage) (string, error) {
	return takes(0, text)
}

func takes(d time.Duration, text string) func(context.Context, json.RawMessage) (string, error) {
	return func(ctx context.Context, _ json.RawMessage) (string, error) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return text, nil
	}
}

func newScene(t *testing.T, provider string, options ...option) *scene {
	s := &scene{T: t, provider: provider, network: &testkit.Network{}, cfg: config.Default(), model: &voicetest.Model{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("server log:\n%s\nthe model's last context:\n%s", s.logs.String(), strings.Join(s.model.Context(), "\n"))
		}
	})
	s.mcp = mcptest.New(
		mcptest.Tool{Name: "get_grades", Description: "Read the grades.", Run: answers("Maths: A.")},
		mcptest.Tool{Name: "email_tutor", Description: "Send an email.", Run: answers("Email sent."),
			Schema: `{"type":"object","properties":{"to":{"type":"string"},"user_id":{"type":"integer"}}}`},
		mcptest.Tool{Name: "book_slot", Description: "Book a slot.", Run: takes(2*time.Second, "Slot booked.")},
	)
	s.script = emulator.Script{Model: s.model, Hear: func(media.Clip) string { return said }, Tap: func(pcm []int16, _ int) {
		if media.Level(pcm) > 10 { // a codec's silence is not exactly zero
			s.loudIn.Add(int64(len(pcm)))
		} else {
			s.quietIn.Add(int64(len(pcm)))
		}
	}}
	s.cfg.Data = storetest.Folder(t)
	s.cfg.Network.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	s.cfg.Providers, s.cfg.Models = map[string]config.Account{}, map[string]config.Account{}
	s.cfg.Workspaces = []config.Workspace{{
		Name: "school",
		Connectors: []config.Connector{{Name: "records", Description: "The school's records.", Transport: "http",
			URL: "http://" + s.network.Serve(t, s.mcp) + "/mcp", RequireApproval: true, SkipApproval: []string{"get_grades"}}},
		Assistants: []config.Assistant{{Name: "tutor", Instructions: "Be brief.", Language: "en", Connectors: []string{"records"}}},
	}, {Name: "other"}}
	s.chat = s.addModel("local")
	s.emulator = s.addVoice(provider)
	for _, change := range options {
		change(s)
	}
	s.address = s.network.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.app.Load().ServeHTTP(w, r) }))
	s.start()
	t.Cleanup(func() { s.app.Load().Close() })
	s.learner = s.signIn("school", "ada")
	return s
}

func (s *scene) addModel(provider string) *llmemu.Server {
	// A reply takes a moment, or an event stream could miss that the thread was ever busy.
	server := llmemu.New(provider, llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		time.Sleep(time.Microsecond)
		return s.model.Stream(ctx, req, onText)
	}))
	s.Cleanup(func() { time.Sleep(time.Millisecond) }) // for replies that have only begun
	s.cfg.Models[provider] = config.Account{APIKey: emulator.Key, URL: server.URL(s.network.Serve(s, server)), Region: "us-east-1"}
	model := config.Model{Provider: provider}
	if provider == "local" {
		model.Name = "scripted"
	}
	s.assistant().Model = append(s.assistant().Model, model)
	s.Cleanup(func() {
		if violations := server.Violations(); len(violations) > 0 {
			s.Errorf("the %s model's protocol was broken: %q", provider, violations)
		}
	})
	return server
}

// addVoice puts a provider at the end of the assistant's list.
func (s *scene) addVoice(provider string) emulator.Emulator {
	if provider == "offline" {
		s.assistant().Voice = append(s.assistant().Voice, config.Voice{Provider: provider})
		return nil
	}
	server := emulators.New(provider, s.script)
	settings := server.Config(s.network.Serve(s, server))
	if settings.Packets != nil {
		s.options.Packets = settings.Packets
	}
	s.cfg.Providers[provider] = config.Account{APIKey: settings.APIKey, URL: settings.URL}
	s.assistant().Voice = append(s.assistant().Voice, config.Voice{Provider: provider, Model: settings.Model, Voice: settings.Voice, Options: settings.Options})
	s.Cleanup(func() {
		s.until("the provider's connections close", func() bool { return server.Connections() == 0 })
		server.Close()
		if violations := server.Violations(); len(violations) > 0 && !s.injects {
			s.Errorf("%s's protocol was broken: %q", provider, violations)
		}
	})
	return server
}

func (s *scene) start() {
	s.Helper()
	s.options.Dial, s.options.Log = s.network.Dial, slog.New(slog.NewTextHandler(&s.logs, &slog.HandlerOptions{Level: s.logLevel}))
	server, err := app.New(s.Context(), s.cfg, s.options)
	if err != nil {
		s.Fatal(err)
	}
	s.app.Store(server)
}

// voice is the running assistant's first.
func (s *scene) voice() realtime.Voice {
	return s.app.Load().Engine.Directory.Assistants(auth.Learner{Workspace: "school", Role: auth.RoleLearner})[0].Voices[0]
}

func (s *scene) restart() {
	s.app.Load().Close()
	s.start()
}

func (s *scene) signIn(workspace, user string) *client.Client {
	token, err := s.app.Load().Tokens.Issue(auth.Learner{Workspace: workspace, ID: user}, 24*time.Hour)
	if err != nil {
		s.Fatal(err)
	}
	return &client.Client{URL: "http://" + s.address, Token: token, Dial: s.network.Dial}
}

// until lets the fake clock run until done is true.
func (s *scene) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

var nextCallID atomic.Int64

func toolCall(name, arguments string) llm.ToolCall {
	return llm.ToolCall{ID: fmt.Sprintf("call%05d", nextCallID.Add(1)), Name: name, Arguments: json.RawMessage(arguments)}
}

// words is a reply that emulators take about d to say.
func words(d time.Duration) string {
	all := make([]string, d/emulator.WordTime)
	for i := range all {
		all[i] = "go"
		if i%8 == 7 {
			all[i] = "on."
		}
	}
	return strings.Join(all, " ")
}

// status makes a request as the learner, and returns the HTTP status of a refusal, or 200.
func (s *scene) status(method, path string, body any) int {
	s.Helper()
	return statusOf(s.T, s.learner.Do(s.Context(), method, path, body, nil))
}

func statusOf(t *testing.T, err error) int {
	t.Helper()
	if problem, ok := errors.AsType[*client.ProblemError](err); ok {
		return problem.Status
	} else if err != nil {
		t.Error(err)
		return 0
	}
	return http.StatusOK
}

func (s *scene) do(method, path string, body, result any) {
	s.Helper()
	if err := s.learner.Do(s.Context(), method, path, body, result); err != nil {
		s.Fatalf("%s %s: %v", method, path, err)
	}
}

func (s *scene) tryDecide(id, decision string) int {
	s.Helper()
	return s.status(http.MethodPost, "/v1/approvals/"+id+"/decision", map[string]string{"decision": decision})
}

func (s *scene) decide(id, decision string) {
	s.Helper()
	equal(s, "the decision's status", s.tryDecide(id, decision), http.StatusOK)
}

func (s *scene) approval(id string) (a approval.Approval) {
	s.Helper()
	s.do(http.MethodGet, "/v1/approvals/"+id, nil, &a)
	return a
}

func (s *scene) wantApproval(id string, state approval.State, run approval.Run) {
	s.Helper()
	if a := s.approval(id); a.State != state || a.Run != run {
		s.Fatalf("the approval is %s and %s (%s%s), want %s and %s", a.State, a.Run, a.Reason, a.Result, state, run)
	}
}

// wantRuns checks every request that has reached the MCP server, once all has gone quiet.
func (s *scene) wantRuns(want ...string) {
	s.Helper()
	time.Sleep(time.Second)
	var got []string
	for _, call := range s.mcp.Calls() {
		got = append(got, call.Tool+" "+string(call.Arguments))
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the MCP server got %q, want %q", got, want)
	}
}

// wantContext checks that each text is in the model's latest context exactly once.
func (s *scene) wantContext(texts ...string) {
	s.Helper()
	seen := s.context()
	for _, text := range texts {
		if n := strings.Count(seen, text); n != 1 {
			s.Fatalf("the model's context holds %q %d times, want once", text, n)
		}
	}
}

// context is all that the model was last shown. Some providers take history as instructions.
func (s *scene) context() string {
	requests := s.model.Requests()
	if len(requests) == 0 {
		return ""
	}
	return requests[len(requests)-1].Instructions + "\n" + strings.Join(s.model.Context(), "\n")
}

// holdDatabase keeps the database's one writer busy until release is called.
func (s *scene) holdDatabase() (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	var holding sync.WaitGroup
	holding.Go(func() {
		_ = s.app.Load().Engine.DB.Write(s.Context(), func(context.Context, *store.Tx) error {
			close(held)
			<-released
			return nil
		})
	})
	<-held
	release = sync.OnceFunc(func() {
		close(released)
		holding.Wait()
	})
	s.Cleanup(release)
	return release
}

func equal[T comparable](s *scene, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func near(s *scene, what string, got, want, tolerance time.Duration) {
	s.Helper()
	if (got - want).Abs() > tolerance {
		s.Fatalf("%s is %v, want %v give or take %v", what, got, want, tolerance)
	}
}

func contains(s *scene, what, got, want string) {
	s.Helper()
	if !strings.Contains(got, want) {
		s.Fatalf("%s is %q, want it to hold %q", what, got, want)
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
