package scenarios

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// Whatever happens, in whatever order, and even at the same moment: a tool runs
// only if its approval was acknowledged, and then only once.
func TestNoOrderOfEventsRunsAToolUnapprovedOrTwice(t *testing.T) {
	const seeds = 12
	t.Parallel()
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			on(t, []string{[]string{"xai", "gemini"}[seed%2]}, func(s *scene) {
				w := &world{scene: s, random: rand.New(rand.NewPCG(seed, 0)), approved: map[string]int{}}
				s.injects = true
				for range 6 {
					w.round()
				}
				w.check()
			})
		})
	}
}

type world struct {
	*scene
	random *rand.Rand
	serial int

	mu       sync.Mutex
	approved map[string]int // acknowledged approvals, by card
}

// round opens cards in a new call, lets things happen to them, and hangs up.
func (w *world) round() {
	c := w.call(client.CallOptions{Unbound: w.random.IntN(4) == 0})
	var calls []llm.ToolCall
	for range 1 + w.random.IntN(3) {
		w.serial++
		calls = append(calls, toolCall([]string{email, book}[w.random.IntN(2)], fmt.Sprintf(`{"user_id":%d}`, w.serial)))
	}
	w.model.Say("", calls...)
	_ = c.Type("Go ahead.")
	var cards []string
	for range calls {
		cards = append(cards, c.card())
	}
	var hungUp atomic.Bool
	sentAtHangUp := -1
	hangUp := func() {
		if !hungUp.Swap(true) {
			if w.status(http.MethodDelete, "/v1/calls/"+c.Info.ID, nil) != http.StatusOK && c.thread != "" {
				w.status(http.MethodPost, "/v1/threads/"+c.thread+"/stop", nil) // it may have gone on in text
			}
			time.Sleep(time.Nanosecond) // for what is already on the wire
			sentAtHangUp = len(w.mcp.Calls())
		}
	}
	for range 4 {
		var together sync.WaitGroup
		for range 1 + w.random.IntN(3) {
			card, call := cards[w.random.IntN(len(cards))], calls[w.random.IntN(len(calls))]
			actions := []func(){
				func() { w.answer(card, "approve") },
				func() { w.answer(card, "approve") },
				func() { w.answer(card, "approve") },
				func() { w.answer(card, "deny") },
				func() { w.status(http.MethodPost, "/v1/approvals/"+card+"/extend", nil) },
				func() { w.replay(call) },
				func() { w.emulator.Drop() },
				func() { c.setOffline(true) },
				func() { c.setOffline(false) },
				hangUp,
			}
			together.Go(actions[w.random.IntN(len(actions))])
		}
		together.Wait()
		waits := []time.Duration{0, 0, 0, time.Millisecond, time.Second, time.Second, 10 * time.Second, time.Until(w.approval(cards[0]).ExpiresAt)}
		time.Sleep(waits[w.random.IntN(len(waits))])
	}
	hangUp()
	for _, card := range cards {
		w.answer(card, "approve")
	}
	c.setOffline(false)
	time.Sleep(3 * time.Second)
	equal(w.scene, "requests sent by now, against when the hang-up was accepted", len(w.mcp.Calls()), sentAtHangUp)
}

func (w *world) answer(card, decision string) {
	if w.tryDecide(card, decision) == http.StatusOK && decision == "approve" {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.approved[card]++
	}
}

// replay has the provider send a call again.
func (w *world) replay(call llm.ToolCall) {
	switch server := w.emulator.(type) {
	case *geminiemu.Server:
		server.Send(fmt.Sprintf(`{"toolCall":{"functionCalls":[{"id":%q,"name":%q,"args":%s}]}}`, call.ID, call.Name, call.Arguments))
	case *xaiemu.Server:
		server.Inject(fmt.Sprintf(`{"type":"response.function_call_arguments.done","response_id":"again","item_id":"again","call_id":%q,"name":%q,"arguments":%q}`,
			call.ID, call.Name, call.Arguments))
	}
}

func (w *world) approvals() []approval.Approval {
	var list struct{ Approvals []approval.Approval }
	if err := w.learner.Do(w.Context(), http.MethodGet, "/v1/approvals?limit=200", nil, &list); err != nil {
		w.Error(err)
	}
	return list.Approvals
}

// check holds the records against the MCP server's own log.
func (w *world) check() {
	runs := map[string]int{}
	for _, call := range w.mcp.Calls() {
		runs[string(call.Arguments)]++
	}
	all := w.approvals()
	equal(w.scene, "cards, against the calls made", len(all), w.serial)
	for _, a := range all {
		ran, acknowledged := runs[a.ArgumentsJSON], w.approved[a.ID]
		if ran > acknowledged || acknowledged > 1 || (acknowledged == 1) != (a.State == approval.Approved) ||
			(ran == 1) != (a.Run == approval.Succeeded) || a.State == approval.Pending || a.Run == approval.Running {
			w.Errorf("%s ran %d times on %d acknowledged approvals, and is recorded as %s and %s", a.ArgumentsJSON, ran, acknowledged, a.State, a.Run)
		}
		delete(runs, a.ArgumentsJSON)
	}
	equal(w.scene, "runs with no card", len(runs), 0)
}
