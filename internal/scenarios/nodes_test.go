package scenarios

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
	"github.com/sayso-voice/sayso/realtime"
)

// Nodes talk to real servers, so these tests run in real time, on a quick heartbeat.
var quickly = cluster.Timing{Beat: 40 * time.Millisecond, Silence: 25}

// node is a scene whose server shares its database, Redis, providers and tools with another's.
type node struct {
	*scene
	database *services.Cable
}

func twoNodes(t *testing.T, timing cluster.Timing, options ...option) (a, b node, redis *services.RedisServer) {
	t.Parallel()
	database, redis := services.Postgres(t), services.NewRedis(t)
	a.database, b.database = services.NewCable(t, database), services.NewCable(t, database)
	a.scene = newScene(t, "xai", append(options, func(s *scene) {
		s.cfg.Database, s.cfg.Redis, s.cfg.SecretKey = a.database.URL, redis.URL(), base64.StdEncoding.EncodeToString(auth.NewKey())
		s.options.Timing = timing
	})...)
	b.scene = &scene{T: t, network: a.network, cfg: a.cfg, options: a.options, model: a.model, mcp: a.mcp}
	b.cfg.Database, b.cfg.Data = b.database.URL, t.TempDir()
	b.address = b.network.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.app.Load().ServeHTTP(w, r) }))
	b.start()
	t.Cleanup(func() {
		if b.app.Load().Close(); t.Failed() {
			t.Logf("the second node's log:\n%s", b.logs.String())
		}
	})
	b.learner = b.signIn("school", "ada")
	return a, b, redis
}

// callThrough makes a call on n whose socket, like every later one, goes to another node.
func (n node) callThrough(other node, options client.CallOptions) *caller {
	n.Helper()
	balancer := n.network.Serve(n, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/calls" {
			n.app.Load().ServeHTTP(w, r)
		} else {
			other.app.Load().ServeHTTP(w, r)
		}
	}))
	direct := n.learner.URL
	defer func() { n.learner.URL = direct }()
	n.learner.URL = "http://" + balancer
	return n.call(options)
}

// types has the caller ask for a tool by typing on a node.
func (c *caller) types(on node, tool, arguments string) {
	c.Helper()
	c.model.Say("", toolCall(tool, arguments))
	on.do(http.MethodPost, "/v1/threads/"+c.thread+"/messages", map[string]string{"text": "Go ahead."}, nil)
}

func (n node) readiness() string {
	var health struct{ Status string }
	if err := n.learner.Do(n.Context(), http.MethodGet, "/readyz", nil, &health); err != nil {
		return "not ready"
	}
	return health.Status
}

func (n node) becomesReady(status string) {
	n.Helper()
	n.until("the node is "+status, func() bool { return n.readiness() == status })
}

func (n node) untilApproval(id string, state approval.State, run approval.Run) {
	n.Helper()
	n.until("the approval is "+string(state)+" and "+string(run), func() bool {
		a := n.approval(id)
		return a.State == state && a.Run == run
	})
}

func (c *caller) endsBecause(reason string) {
	c.Helper()
	contains(c.scene, "the call's end", string(c.next("call.ended").Raw), `"reason":"`+reason+`"`)
}

// withHeldTool adds a gated tool that answers once release is closed.
func withHeldTool(release <-chan struct{}) option {
	return func(s *scene) {
		s.mcp = mcptest.New(mcptest.Tool{Name: "email_tutor", Run: answers("Email sent.")},
			mcptest.Tool{Name: "book_slot", Run: func(ctx context.Context, _ json.RawMessage) (string, error) {
				select {
				case <-release:
				case <-ctx.Done():
				}
				return "Slot booked.", nil
			}})
		s.records().URL, s.records().SkipApproval = "http://"+s.network.Serve(s, s.mcp)+"/mcp", nil
	}
}

func TestACallIsFoundFromAnyNode(t *testing.T) {
	a, b, redis := twoNodes(t, quickly)
	c := a.callThrough(b, client.CallOptions{})
	tab := b.openTab(c.thread, "tab")
	c.types(b, email, `{"to":"sam"}`)
	card := tab.card()
	tab.becomes("waiting")
	b.decide(card, "approve")
	c.shows(card, "approved", "succeeded")
	c.hears(time.Time{})
	live := b.app.Load().Engine.LiveCalls(b.Context(), "school")
	equal(b.scene, "the live calls", len(live) == 1 && live[0].ID == c.Info.ID, true)
	stranger := b.signIn("school", "eve")
	equal(b.scene, "a stranger's hang-up", statusOf(t, stranger.Do(t.Context(), http.MethodDelete, "/v1/calls/"+c.Info.ID, nil, nil)), http.StatusNotFound)

	// All of it works without Redis too.
	if err := redis.Stop(); err != nil {
		t.Fatal(err)
	}
	b.becomesReady("degraded")
	c.setOffline(true)
	c.setOffline(false)
	c.next("call.resumed")
	c.types(b, email, `{"to":"kim"}`)
	card = tab.card()
	b.do(http.MethodDelete, "/v1/calls/"+c.Info.ID, nil, nil)
	b.wantApproval(card, approval.Cancelled, approval.NotRun)
	tab.becomes("idle")
	equal(b.scene, "a second hang-up", b.status(http.MethodDelete, "/v1/calls/"+c.Info.ID, nil), http.StatusNotFound)
	if err := redis.Start(); err != nil {
		t.Fatal(err)
	}
	b.becomesReady("ok")

	first := a.call(client.CallOptions{ThreadID: c.thread})
	second := b.call(client.CallOptions{ThreadID: c.thread})
	first.endsBecause("replaced")
	a.do(http.MethodPost, "/v1/calls/"+second.Info.ID+"/continue-in-text", nil, nil)
	second.next("call.ended")

	third := a.call()
	who, err := b.app.Load().Engine.EndCall(t.Context(), "school", third.Info.ID)
	equal(b.scene, "whose call the admin ended", err == nil && who.ID == "ada", true)
	third.next("call.ended")
	fourth := a.call()
	err = b.app.Load().Engine.EndAll(t.Context(), "school", func(l auth.Learner) bool { return l.ID == "ada" }, "Removed.")
	equal(b.scene, "the error", err, nil)
	contains(b.scene, "the call's end", string(fourth.next("call.ended").Raw), "Removed.")
	equal(b.scene, "the tools that ran", len(a.mcp.Calls()), 1)
	equal(b.scene, "Redis's password is in a log", strings.Contains(a.logs.String()+b.logs.String(), redis.Password), false)
}

func TestATextReplyIsFoundFromAnyNode(t *testing.T) {
	a, b, _ := twoNodes(t, quickly)
	tab := b.openTab(a.newThread(), "page")
	ask := func(on node) string {
		a.model.Say("", toolCall(email, `{"to":"sam"}`))
		on.do(http.MethodPost, "/v1/threads/"+tab.thread+"/messages", realtime.MessageRequest{Text: "Go ahead.", Page: tab.page}, nil)
		return tab.card()
	}
	// The tool runs only while its page is open, which it is on the other node.
	card := ask(a)
	b.decide(card, "approve")
	tab.shows(card, "approved", "succeeded")
	tab.becomes("idle")

	card = ask(a)
	next := ask(b) // reaches the reply that is under way
	b.wantApproval(card, approval.Cancelled, approval.NotRun)
	b.do(http.MethodPost, "/v1/threads/"+tab.thread+"/stop", nil, nil)
	b.wantApproval(next, approval.Cancelled, approval.NotRun)

	for _, path := range []string{"/v1/pages/page", "/v1/threads/" + tab.thread} {
		card = ask(a)
		b.do(http.MethodDelete, path, nil, nil)
		b.wantApproval(card, approval.Cancelled, approval.NotRun)
	}
	equal(b.scene, "the tools that ran", len(a.mcp.Calls()), 1)
}

func TestANodeThatIsCutOffIsBuriedAndFenced(t *testing.T) {
	release := make(chan struct{})
	a, b, _ := twoNodes(t, quickly, withHeldTool(release))
	c := a.call()
	c.model.Say("", toolCall(book, `{}`), toolCall(email, `{"to":"sam"}`))
	a.do(http.MethodPost, "/v1/threads/"+c.thread+"/messages", map[string]string{"text": "Both."}, nil)
	running, pending := c.card(), c.card()
	if a.approval(running).Tool != "book_slot" {
		running, pending = pending, running
	}
	b.decide(running, "approve")
	c.shows(running, "approved", "running")
	tab := b.openTab(b.newThread(), "page")
	tab.ask(email, `{"to":"kim"}`)
	var spared string
	for spared = tab.card(); spared == pending; {
		spared = tab.card()
	}

	a.database.SetCut(true)
	a.becomesReady("not ready")
	b.untilApproval(pending, approval.Cancelled, approval.NotRun)
	b.wantApproval(running, approval.Approved, approval.Unknown)
	b.wantApproval(spared, approval.Pending, approval.NotRun)
	again := b.call(client.CallOptions{ThreadID: c.thread})

	close(release)
	a.database.SetCut(false)
	c.endsBecause("shutdown")
	a.becomesReady("ok")
	<-c.Done() // it tries to move, and must leave the newer call alone
	a.wantApproval(running, approval.Approved, approval.Unknown)
	again.types(a, email, `{"to":"lee"}`)
	card := again.card()
	a.decide(card, "approve")
	again.shows(card, "approved", "succeeded")
	equal(a.scene, "the tools that ran", len(a.mcp.Calls()), 2)
}

func TestCallsTalkWhileTheDatabaseIsAway(t *testing.T) {
	release := make(chan struct{})
	a, b, _ := twoNodes(t, quickly, withHeldTool(release))
	tab := b.openTab(b.newThread(), "page")
	tab.ask(email, `{"to":"kim"}`)
	waiting := tab.card()
	c := a.callThrough(b, client.CallOptions{})
	c.types(a, book, `{}`)
	booked := c.card()
	b.decide(booked, "approve")
	c.shows(booked, "approved", "running")

	a.database.SetCut(true)
	b.database.SetCut(true)
	cutAt := time.Now()
	a.becomesReady("not ready")
	c.model.Say("Booked.", toolCall(email, `{"to":"sam"}`))
	c.model.Say("No email.")
	close(release)
	c.says("assistant", "No email.")
	c.setOffline(true)
	c.setOffline(false)
	c.next("call.resumed")
	time.Sleep(time.Until(cutAt.Add(quickly.Beat * time.Duration(quickly.Silence+5))))

	a.database.SetCut(false)
	b.database.SetCut(false)
	a.becomesReady("ok")
	b.becomesReady("ok")
	b.untilApproval(booked, approval.Approved, approval.Succeeded)
	a.until("the transcript is stored", func() bool { return slices.Contains(a.stored(c.thread), "assistant: No email.") })
	equal(a.scene, "the tools that ran", len(a.mcp.Calls()), 1)
	a.decide(waiting, "approve") // so neither node buried the other
	tab.shows(waiting, "approved", "succeeded")
	equal(a.scene, "the call ended", len(c.all("call.ended")), 0)
}

func TestANodeThatMissedAChangeRunsNothingUnderOldRules(t *testing.T) {
	a, b, redis := twoNodes(t, cluster.Timing{Beat: time.Hour}) // so nobody polls
	a.becomesReady("ok")
	b.becomesReady("ok")
	d := newDesk(b.scene)
	learner := auth.Learner{Workspace: "school", Role: auth.RoleLearner}
	a.until("the other node is woken", func() bool { return len(a.app.Load().Workspaces.Assistants(learner)) == 2 })
	if err := redis.Stop(); err != nil {
		t.Fatal(err)
	}
	var thread struct{ ID string }
	a.do(http.MethodPost, "/v1/threads", map[string]string{"assistant": "coach"}, &thread)
	tab := a.openTab(thread.ID, "page")
	tab.ask("club__join", `{}`)
	card := tab.card()
	d.club.Tools = []string{"look"}
	d.saveClub()
	b.decide(card, "approve")
	tab.until("the card's tool is refused", func() bool { return b.approval(card).Reason != "" })
	contains(a.scene, "the reason", b.approval(card).Reason, "switched the tool off")
	equal(a.scene, "the tools that ran", len(d.server.Calls()), 0)

	d.coach.Title = "Head coach"
	d.saveCoach()
	var listed json.RawMessage
	a.do(http.MethodGet, "/v1/assistants", nil, &listed)
	contains(a.scene, "the next request's answer", string(listed), "Head coach")
}
