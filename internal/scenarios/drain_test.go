package scenarios

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/realtime"
)

// drain begins one, and returns a way to wait until the node has closed.
func (n node) drain(grace time.Duration) (closed func()) {
	var draining sync.WaitGroup
	draining.Go(func() {
		n.app.Load().Drain(grace)
		n.app.Load().Close()
	})
	n.Cleanup(draining.Wait)
	n.until("the node drains", n.app.Load().Engine.Draining)
	return draining.Wait
}

// callBeside makes a call on n through a balancer that, once n drains, still sends it every other new call.
func (n node) callBeside(other node) *caller {
	n.Helper()
	var requests atomic.Int64
	balancer := n.network.Serve(n, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if first := n.app.Load(); !first.Engine.Draining() || r.Method == http.MethodPost && requests.Add(1)%2 == 1 {
			first.ServeHTTP(w, r)
		} else {
			other.app.Load().ServeHTTP(w, r)
		}
	}))
	direct := n.learner.URL
	defer func() { n.learner.URL = direct }()
	n.learner.URL = "http://" + balancer
	return n.call()
}

func TestADrainMovesACallOnceItsCardIsDone(t *testing.T) {
	a, b, _ := twoNodes(t, cluster.Timing{}, greeting("Welcome."))
	c := a.callBeside(b)
	c.says("assistant", "Welcome.")
	c.Mute(true)
	c.types(a, email, `{"to":"sam"}`)
	card := c.card()
	closed := a.drain(time.Minute)

	for path, body := range map[string]string{"/readyz": "", "/v1/calls": `{"assistant":"tutor"}`, "/v1/threads/" + c.thread + "/messages": `{"text":"Hello."}`} {
		request, answer := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
		if body == "" {
			request.Method = http.MethodGet
		}
		request.Header = http.Header{"Authorization": {"Bearer " + a.learner.Token}, "Content-Type": {"application/json"}}
		a.app.Load().ServeHTTP(answer, request)
		equal(a.scene, path+"'s status", answer.Code, http.StatusServiceUnavailable)
		equal(a.scene, path+"'s Retry-After", answer.Header().Get("Retry-After"), "1")
	}
	c.setOffline(true)
	c.setOffline(false)
	c.next("call.resumed")
	a.model.Say("Sent.")
	a.decide(card, "approve")

	equal(a.scene, "whether the call is to move", c.next("call.ended").Move, true)
	moved := c.next("call.started")
	equal(a.scene, "the thread", moved.Call.ThreadID, c.thread)
	contains(a.scene, "the new call", string(moved.Raw), `"muted":true`)
	closed()
	a.model.Say("Still here.")
	_ = c.Type("Hello?")
	c.says("assistant", "Still here.")
	b.wantApproval(card, approval.Approved, approval.Succeeded)
	stored := strings.Join(b.stored(c.thread), "\n")
	equal(a.scene, "the greetings in "+stored, strings.Count(stored, "Welcome."), 1)
	contains(a.scene, "the thread", stored, "Sent.")

	continues := map[string]string{"assistant": "tutor", "thread_id": c.thread, "continues": moved.Call.ID}
	equal(a.scene, "the status of continuing a live call", b.status(http.MethodPost, "/v1/calls", continues), http.StatusConflict)
	b.do(http.MethodDelete, "/v1/calls/"+moved.Call.ID, nil, nil)
	equal(a.scene, "the status of continuing a call that was ended", b.status(http.MethodPost, "/v1/calls", continues), http.StatusConflict)
}

func TestAtTheEndOfADrainCardsAreCancelledAndAnOldClientIsTold(t *testing.T) {
	a, b, _ := twoNodes(t, cluster.Timing{})
	var old realtime.CallInfo
	a.do(http.MethodPost, "/v1/calls", map[string]string{"assistant": "tutor"}, &old)
	conn, err := a.learner.Socket(t.Context(), "/v1/calls/"+old.ID+"/socket")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SendJSON(map[string]any{"type": "audio.start", "codec": "pcm", "rate": client.Rate})
	c := a.callBeside(b)
	c.types(a, email, `{"to":"sam"}`)
	card := c.card()
	a.model.Say("Shall I try again?")

	const grace = 2 * time.Second
	began := time.Now()
	closed := a.drain(grace)
	var end client.Event
	for end.Type != "call.ended" {
		data, _, err := conn.Receive()
		if err != nil {
			t.Fatal(err)
		}
		_ = json.Unmarshal(data, &end)
	}
	equal(a.scene, "the reason", end.Reason, "shutdown")
	equal(a.scene, "whether the quiet call had the whole grace period", time.Since(began) >= grace, true)
	c.says("assistant", "Shall I try again?")
	closed()
	b.wantApproval(card, approval.Cancelled, approval.NotRun)
	a.wantContext("The server is restarting.")
}

func TestADrainPassesAPlanOnAndTheLastNodeDoesNotWait(t *testing.T) {
	m := new(team)
	a, b, _ := twoNodes(t, cluster.Timing{}, m.join)
	first, _ := m.builds("a|clerk|mail sam", "b|clerk|mail kim|a")
	card := first.cardFor("sam")
	page := b.openTab(first.thread, "second")
	closed := a.drain(time.Minute)
	b.decide(card.ID, "approve")
	card = page.cardFor("kim")
	closed()
	b.decide(card.ID, "approve")
	page.plan("succeeded")
	b.wantRuns(emailToSam, `email_tutor {"to":"kim"}`)

	c := b.call()
	b.drain(time.Hour)
	end := c.next("call.ended")
	equal(b.scene, "the reason", end.Reason, "shutdown")
	equal(b.scene, "whether the call is to move", end.Move, false)
}
