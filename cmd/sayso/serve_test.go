package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
)

// newRecords is a school whose connector has three gated tools. "hold" never answers.
func newRecords(t *testing.T) (*school, *mcptest.Server) {
	records := mcptest.New(mcptest.Tool{Name: "email"}, mcptest.Tool{Name: "wipe"},
		mcptest.Tool{Name: "hold", Run: func(context.Context, json.RawMessage) (string, error) {
			<-t.Context().Done()
			return "", t.Context().Err()
		}})
	return newSchool(t, "http://"+listen(t, records)+"/mcp", "http"), records
}

func wantRefusal(t *testing.T, err error, status int) {
	t.Helper()
	if problem, ok := errors.AsType[*client.ProblemError](err); !ok || problem.Status != status {
		t.Fatalf("got %v, want HTTP %d", err, status)
	}
}

func TestTokenWorksBeforeAndAfterServe(t *testing.T) {
	t.Parallel()
	school, _ := newRecords(t)
	before := school.token()
	s := serve(t, "", school.flags...)
	for _, s.Token = range []string{before, school.token()} {
		var me struct{ Workspace, User string }
		s.get("/v1/me", &me)
		equal(t, "the learner", me.Workspace+"/"+me.User, "school/ada")
	}
	s.Token = start(t, "token", "--data", t.TempDir(), "--workspace", "school", "--user", "ada").succeeds()
	wantRefusal(t, s.Do(t.Context(), http.MethodGet, "/v1/me", nil, nil), http.StatusUnauthorized)
	s.call().fails("HTTP 401")
	start(t, append([]string{"token", "--workspace", "nowhere", "--user", "ada"}, school.flags...)...).fails(`no workspace "nowhere"`)
}

func TestASignalEndsCallsWithReasonShutdown(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			school, records := newRecords(t)
			school.mind.Say("", toolCall("email", `{}`))
			s := school.serve()
			waiting, idle := s.call("--text", "Email my tutor."), s.call("--transport", client.WebSocket)
			card := waiting.event("approval.requested").Approval
			idle.event("call.started")

			s.signal(signal).succeeds()
			for _, c := range []*call{waiting, idle} {
				equal(t, "the reason", c.event("call.ended").Reason, "shutdown")
				c.fails("shutting down")
			}
			cancelled := serve(t, s.Token, school.flags...).wantApproval(card.ID, approval.Cancelled, approval.NotRun)
			contains(t, cancelled.Reason, "shutting down")
			equal(t, "the number of tool calls", len(records.Calls()), 0)
		})
	}
}

func TestRule12_AfterACrashCardsAreCancelledAndToolsUnknown(t *testing.T) {
	t.Parallel()
	school, records := newRecords(t)
	school.mind.Say("Right away.", toolCall("wipe", `{}`), toolCall("hold", `{}`), toolCall("email", `{}`))
	s := school.serve()
	c := s.call("--text", "Do three things.")
	thread := c.event("call.started").Call.ThreadID
	cards := map[string]string{}
	for range 3 {
		card := c.event("approval.requested").Approval
		cards[card.Tool] = card.ID
	}
	must(t, s.Decide(t.Context(), cards["wipe"], "deny"))
	must(t, s.Decide(t.Context(), cards["hold"], "approve"))
	const spoken = "user: Do three things.\nassistant: Right away.\n"
	s.until("the tool runs", func() bool { return len(records.Calls()) == 1 && s.transcript(thread) == spoken })
	s.wantApproval(cards["hold"], approval.Approved, approval.Running)
	s.wantApproval(cards["email"], approval.Pending, approval.NotRun)

	// The caller is frozen first, so that it neither hangs up nor redials a port that is no longer ours.
	c.signal(syscall.SIGSTOP)
	s.signal(syscall.SIGKILL).status()
	c.signal(syscall.SIGKILL).status()

	s = serve(t, s.Token, school.flags...)
	equal(t, "the transcript", s.transcript(thread), spoken)
	equal(t, "the decision", s.wantApproval(cards["wipe"], approval.Denied, approval.NotRun).Decision, approval.Deny)
	equal(t, "the decision", s.wantApproval(cards["hold"], approval.Approved, approval.Unknown).Decision, approval.Approve)
	contains(t, s.wantApproval(cards["email"], approval.Cancelled, approval.NotRun).Reason, "restarted")
	for _, id := range cards {
		wantRefusal(t, s.Decide(t.Context(), id, "approve"), http.StatusConflict)
	}

	s.call("--thread", thread, "--text", "What happened?").reply()
	contains(t, strings.Join(school.mind.Context(), "\n"), "Do three things.", "may or may not have taken effect", "Nothing ran. The server restarted.")
	equal(t, "the number of tool calls", len(records.Calls()), 1)
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	for transport, peer := range map[string]struct{ mode, path string }{"http": {"streamableHttp", "/mcp"}, "sse": {"sse", "/sse"}} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			school := newSchool(t, testkit.Everything(t, peer.mode)+peer.path, transport)
			s := school.serve()
			school.mind.Say("", toolCall("get_sum", `{"a":19,"b":23}`))
			c := s.call("--text", "Add 19 and 23.", "--decide", "approve")
			card := c.event("approval.requested").Approval
			equal(t, "the tool", card.Tool, "get-sum")
			c.reply()
			contains(t, s.wantApproval(card.ID, approval.Approved, approval.Succeeded).Result, "is 42")
			contains(t, strings.Join(school.mind.Context(), "\n"), "is 42")
		})
	}
}

func TestStartUpErrors(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	running := serve(t, "", "--data", data)
	mediaPort := running.printed(`media port (\d+)`)
	newer := t.TempDir()
	storetest.MakeNewer(t, newer)
	config := func(text string) string { return writeFile(t, "sayso.yaml", []byte(text)) }

	startServe(t, "--listen", running.address()).fails(running.address(), "address already in use", "--listen")
	startWith(t, "SAYSO_WEBRTC_PORT="+mediaPort, "serve", "--listen", "127.0.0.1:0").fails(mediaPort, "address already in use", "webrtc.port")
	startServe(t, "--data", data).fails(data, "another Sayso server is using it")
	startServe(t, "--config", config("log_level: info\nworkspacs: []")).fails("sayso.yaml", "2", `"workspacs"`, `did you mean "workspaces"`)
	startServe(t, "--data", newer).fails(newer, "from a newer Sayso")
	running.get("/readyz", nil)
}

func TestDoctorBesideARunningServer(t *testing.T) {
	t.Parallel()
	school, records := newRecords(t)
	s := school.serve()
	school.mind.Say("", toolCall("email", `{}`))
	doctor := append([]string{"doctor", "--listen", s.address(), "--timeout", fmt.Sprint(patience)}, school.flags...)
	c := s.call("--text", "Email my tutor.", "--transport", client.WebSocket)
	card := c.event("approval.requested").Approval

	school.mind.Say("", llm.ToolCall{ID: "call_check", Name: "sound_check", Arguments: json.RawMessage(`{"day":"Monday"}`)})
	school.mind.Say("Pineapple.")
	contains(t, start(t, doctor...).succeeds(), "A running server is using it", "a Sayso is already serving",
		"ok    Connector records", "ok    Voice xai", "All 6 checks passed, 0 with a warning")
	s.wantApproval(card.ID, approval.Pending, approval.NotRun)
	equal(t, "the number of tool calls", len(records.Calls()), 0)

	broken := start(t, append(doctor, "--listen", listen(t, http.NotFoundHandler()), "--timeout", "1ns")...)
	broken.fails("checks failed")
	contains(t, broken.stdout.String(), "FAIL  Ports")
}
