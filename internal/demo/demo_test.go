package demo_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/demo"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
)

// learner gives commands to the planner through the offline assistant.
type learner struct {
	t       *testing.T
	planner *connector.Connector
}

func start(t *testing.T, dir string) learner {
	t.Helper()
	handler, err := demo.NewPlanner(dir)
	if err != nil {
		t.Fatal(err)
	}
	var network testkit.Network
	planner, err := connector.New(connector.Config{URL: "http://" + network.Serve(t, handler) + "/mcp", Dial: network.Dial})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(planner.Close)
	return learner{t, planner}
}

func (l learner) says(words, want string) {
	l.t.Helper()
	definitions, err := l.planner.Tools(l.t.Context())
	if err != nil {
		l.t.Fatal(err)
	}
	request := llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: words}}}
	for _, d := range definitions {
		request.Tools = append(request.Tools, llm.Tool{Name: d.Name, Schema: d.Schema, Phrases: d.Phrases})
	}
	reply, err := commands.New().Stream(l.t.Context(), request, func(string) {})
	if err != nil || len(reply.Message.Calls) != 1 {
		l.t.Fatalf("%q: %+v, %v", words, reply, err)
	}
	if got := l.run(reply.Message.Calls[0].Name, reply.Message.Calls[0].Arguments); got.Text != want {
		l.t.Errorf("%q:\ngot  %s\nwant %s", words, got.Text, want)
	}
}

func (l learner) run(tool string, arguments json.RawMessage) tools.Output {
	l.t.Helper()
	output, err := l.planner.Run(l.t.Context(), tools.Request{Tool: tool, Arguments: arguments, Commit: func() error { return nil }})
	if err != nil {
		l.t.Fatal(err)
	}
	return output
}

func TestAWeekWithThePlanner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, time.January, 2, 8, 0, 0, 0, time.Local))) // a Sunday
		dir := filepath.Join(t.TempDir(), "new")
		l := start(t, dir)
		l.says("add a deadline for algebra on monday", "Added a deadline for algebra on Monday.")
		l.says("what is due", "You have 3 deadlines: algebra on Monday, the fractions worksheet on Tuesday, and the history essay on Friday.")
		l.says("list my notes", "You have no notes.")
		l.says("take a note about fractions", "Saved a note about fractions.")
		l.says("book a session on friday", "Booked a session on Friday at four.")
		l.says("book a session on monday at noon", "Booked a session on Monday at noon.")
		l.says("book a session on monday at noon", "You already have a session on Monday at noon.")
		l.says("email my tutor about my essay", "Your email about my essay is in the outbox. This is a demo, so no mail is sent.")
		l.planner.Close()

		l = start(t, dir)
		l.says("list my notes", "You have one note: fractions.")
		l.says("list my bookings", "You have 2 sessions: Monday at noon, and Friday at four.")
		l.says("cancel my session on friday", "Cancelled one session on Friday.")
		l.says("cancel my session on friday", "You have no session on Friday.")
		for topic := range strings.FieldsSeq("a b c d e f") {
			l.says("take a note about "+topic, "Saved a note about "+topic+".")
		}
		l.says("list my notes", "You have 7 notes: f, e, d, c, b, and 2 more.")
		l.says("delete my notes", "Deleted 7 notes.")
		l.says("list my notes", "You have no notes.")
		l.planner.Close()

		time.Sleep(48 * time.Hour)
		l = start(t, dir)
		l.says("list my bookings", "You have no sessions.")
		l.says("what is due", "You have 2 deadlines: the fractions worksheet on Tuesday, and the history essay on Friday.")
		if stored, _ := os.ReadFile(filepath.Join(dir, "planner.json")); !strings.Contains(string(stored), "my essay") {
			t.Errorf("the email is not in %s", stored)
		}
	})
}

func TestFailuresChangeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l := start(t, dir)
		for _, arguments := range []string{`{}`, `{"day":"someday"}`, `{"day":"Monday","time":"midnight"}`} {
			if output := l.run("book_session", json.RawMessage(arguments)); !output.Failed {
				t.Errorf("%s: %+v", arguments, output)
			}
		}
		if err := os.Mkdir(filepath.Join(dir, "planner.json.new"), 0o700); err != nil {
			t.Fatal(err)
		}
		l.says("book a session on monday", "The planner could not save its records, so nothing changed.")
		l.says("list my bookings", "You have no sessions.")
	})
}

func TestDamagedRecordsAreNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "planner.json"), []byte(`{"notes":`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := demo.NewPlanner(dir); err == nil || !strings.Contains(err.Error(), "planner.json is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestWorkspaceFollowsTheKeys(t *testing.T) {
	for keys, want := range map[string]string{"": "offline", "OPENAI_API_KEY": "offline", "GEMINI_API_KEY": "gemini", "GEMINI_API_KEY XAI_API_KEY": "xai"} {
		cfg, err := config.Load("", func(name string) string {
			if slices.Contains(strings.Fields(keys), name) {
				return "key"
			}
			return ""
		})
		if err != nil {
			t.Fatal(err)
		}
		workspace := demo.Workspace(cfg, "http://127.0.0.1:1/mcp")
		cfg.Workspaces = append(cfg.Workspaces, workspace)
		if err := cfg.Validate(); err != nil {
			t.Error(err)
		}
		var models []config.Model
		if want != "offline" {
			models = []config.Model{{Provider: want}}
		}
		if tutor := workspace.Assistants[0]; tutor.Voice[0].Provider != want || !slices.Equal(tutor.Model, models) {
			t.Errorf("with %q: %+v, %+v", keys, tutor.Voice, tutor.Model)
		}
		free := []string{"what_is_due", "add_deadline", "list_notes", "take_note", "list_bookings"}
		if planner := workspace.Connectors[0]; !planner.RequireApproval || !slices.Equal(planner.SkipApproval, free) {
			t.Errorf("gating: %+v", planner)
		}
	}
}
