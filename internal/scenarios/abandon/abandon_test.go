package abandon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/realtime"
)

const (
	calls = 300
	// Of these the server sees not even their socket close, and must time it out.
	// That takes longest, so they go first.
	silentCalls = 80
	// capacity is below calls, so that later ones need the slots of earlier ones.
	capacity = 200
	atOnce   = 16
	// patience bounds each wait. Only a failing test spends it.
	patience = 4 * time.Minute
)

// Pools and caches may grow by this much. The smallest group of calls, the silent
// ones of one stage, would exceed it with one goroutine or descriptor each.
var allowance = footprint{goroutines: 10, descriptors: 12, heap: 4 << 20}

func TestF17_AbandonedCallsLeaveNothingBehind(t *testing.T) {
	w := newWorld(t, capacity)
	// One call of each kind fills the caches, and hangs up to save time.
	for goal := range stages {
		w.visit(goal, func(c *caller) { _ = c.learner.Do(t.Context(), http.MethodDelete, "/v1/calls/"+c.call.ID, nil, nil) }).close()
	}
	w.until(w.callsAreGone)
	baseline, warmCards := measure(t), w.cards("cancelled")

	// A line stays open to the end, or another caller could be given its UDP port.
	lines := make([]*line, calls)
	closeLines := sync.OnceFunc(func() {
		for _, l := range lines {
			l.close()
		}
		clear(lines)
	})
	defer closeLines()
	var callers errgroup.Group
	callers.SetLimit(atOnce)
	for i := range lines {
		callers.Go(func() error {
			if lines[i] = w.visit(stage(i)%stages, func(*caller) {}); i >= silentCalls {
				lines[i].release("tcp") // as when a page is killed: no close frame
			}
			return nil
		})
	}
	_ = callers.Wait()
	if t.Failed() {
		return
	}
	t.Logf("after the last call: %v", measure(t))

	w.until(w.callsAreGone)
	closeLines()
	w.until(func() error { return measure(t).within(baseline) })
	t.Logf("before: %v; after: %v", baseline, measure(t))

	if pending, cancelled := w.cards("pending"), w.cards("cancelled")-warmCards; pending > 0 || cancelled < calls/int(stages) {
		t.Errorf("%d cards are pending and %d cancelled", pending, cancelled)
	}
	if ran, violations := w.records.Calls(), w.provider.Violations(); len(ran)+len(violations) > 0 {
		t.Errorf("tools that ran: %v; breaches of the provider's protocol: %q", ran, violations)
	}
	for slot := range capacity {
		if _, err := w.app.Engine.StartCall(t.Context(), w.newCaller().who, realtime.CallRequest{Assistant: "tutor", Unbound: true}); err != nil {
			t.Fatalf("slot %d is not free: %v", slot, err)
		}
	}
}

// visit takes a call to goal, does one last thing, and vanishes. It calls again
// while the server is full, or if the machine was too slow for the protocol's timeouts.
func (w *world) visit(goal stage, last func(*caller)) *line {
	const attemptTime, mostFailures = 30 * time.Second, 5
	for deadline, failures := time.Now().Add(patience), 0; ; time.Sleep(250 * time.Millisecond) {
		c := w.newCaller()
		ctx, cancel := context.WithTimeout(w.t.Context(), attemptTime)
		err := c.reach(ctx, goal)
		if cancel(); err == nil {
			last(c)
		}
		if c.vanish(); err == nil {
			return c.line
		}
		c.line.close()
		if problem, ok := errors.AsType[*client.ProblemError](err); !ok || problem.Status != http.StatusTooManyRequests {
			w.t.Logf("a call did not reach stage %d: %v", goal, err)
			failures++
		}
		if w.t.Failed() || failures == mostFailures || time.Now().After(deadline) {
			w.t.Errorf("gave up on a call: %v", err)
			return c.line
		}
	}
}

func (w *world) callsAreGone() error {
	if open := w.provider.Connections(); open > 0 {
		return fmt.Errorf("%d provider sockets are open", open)
	}
	if runtime.GC(); w.uncollected() > 0 {
		return fmt.Errorf("%d calls are still in memory", w.uncollected())
	}
	return nil
}

func (w *world) until(settled func() error) {
	w.t.Helper()
	deadline := time.Now().Add(patience)
	for err := settled(); err != nil; err = settled() {
		if time.Sleep(250 * time.Millisecond); time.Now().After(deadline) {
			var stacks strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
			w.t.Fatalf("%v\n%s", err, &stacks)
		}
	}
}

// footprint is what the process holds.
type footprint struct{ goroutines, descriptors, heap int }

func measure(t *testing.T) footprint {
	t.Helper()
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC() // twice, to empty sync.Pools
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return footprint{runtime.NumGoroutine(), len(open), int(memory.HeapAlloc)}
}

func (f footprint) within(baseline footprint) error {
	if f.goroutines > baseline.goroutines+allowance.goroutines || f.descriptors > baseline.descriptors+allowance.descriptors ||
		f.heap > baseline.heap+allowance.heap {
		return fmt.Errorf("the process holds %v, and held %v before", f, baseline)
	}
	return nil
}

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d KiB of heap", f.goroutines, f.descriptors, f.heap>>10)
}
