package main

import (
	"cmp"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

func TestShortRun(t *testing.T) {
	sayso := cmp.Or(os.Getenv("SAYSO_BIN"), "../../bin/sayso")
	if _, err := os.Stat(sayso); err != nil { // which also ties the cached result to the binary
		t.Fatalf("run `make build` first: %v", err)
	}
	short := options{Sayso: sayso, Seed: 7, Approvals: 100, Learners: 3, Rest: 200 * time.Millisecond,
		Faults: []string{"kill", "redis", "postgres"}, Calls: 4, Drain: 2 * time.Second}
	if err := short.run(t.Context(), t.Output()); err != nil {
		t.Fatal(err)
	}
}

func TestRunInWhichFewToolsRanFails(t *testing.T) {
	e := evidence{final: map[int64]fleet.Card{}, runs: map[int64][]time.Time{}}
	if e.tested() == nil {
		t.Error("a run with no cards passed")
	}
	e.runs[0] = []time.Time{epoch}
	for n := range int64(4) {
		if e.final[n] = (fleet.Card{State: approved}); (e.tested() == nil) != (n < 3) {
			t.Errorf("with one run of %d approvals: %v", n+1, e.tested())
		}
	}
}

func TestCheckerTellsBadHistoriesFromGood(t *testing.T) {
	type ops = []porcupine.Operation
	op := func(from, to int64, action, outcome string) porcupine.Operation {
		return porcupine.Operation{Input: action, Output: outcome, Call: from, Return: to}
	}
	ran, refused := fleet.Card{State: approved, Run: "succeeded"}, fleet.Card{State: denied, Run: "not_run"}
	yes := op(10, 20, approve, accepted)
	const unexplained = "no order of events"
	for name, c := range map[string]struct {
		history ops
		final   fleet.Card
		runs    []time.Duration
		want    string
	}{
		"a race with one winner":       {ops{yes, op(5, 25, deny, late)}, ran, []time.Duration{15}, ""},
		"an approval with no answer":   {ops{op(10, math.MaxInt64, approve, unanswered), op(20, 30, read, pending)}, ran, []time.Duration{40}, ""},
		"a decision after a death":     {ops{op(10, 20, approve, late)}, fleet.Card{State: cancelled}, nil, ""},
		"a death after sending":        {ops{yes}, fleet.Card{State: approved, Run: "unknown"}, []time.Duration{30}, ""},
		"a death before sending":       {ops{yes}, fleet.Card{State: approved, Run: "not_run", Reason: "It stopped."}, nil, ""},
		"two runs":                     {ops{yes}, ran, []time.Duration{30, 40}, "ran twice"},
		"a run of a denied tool":       {ops{op(10, 20, deny, accepted)}, refused, []time.Duration{30}, "ran unapproved"},
		"a run with no card":           {nil, fleet.Card{}, []time.Duration{30}, "ran unapproved"},
		"a run before its approval":    {ops{yes}, ran, []time.Duration{5}, unexplained},
		"an approval that nobody gave": {ops{op(10, 20, deny, late)}, ran, []time.Duration{30}, unexplained},
		"two winners":                  {ops{yes, op(5, 25, deny, accepted)}, ran, []time.Duration{30}, unexplained},
		"an approval that was undone":  {ops{yes}, fleet.Card{State: cancelled}, nil, unexplained},
		"a stale read":                 {ops{yes, op(21, 22, read, pending)}, ran, []time.Duration{30}, unexplained},
		"a card that went missing":     {ops{op(1, 2, deny, missing), yes}, ran, []time.Duration{30}, unexplained},
		"a lost card":                  {ops{yes}, fleet.Card{}, nil, "was lost"},
		"a card left open":             {nil, fleet.Card{State: pending}, nil, "stayed pending"},
		"a dropped approval":           {ops{yes}, fleet.Card{State: approved, Run: "not_run"}, nil, "came to nothing"},
		"a success that never ran":     {ops{yes}, ran, nil, "disagree"},
		"a run that the record denies": {ops{yes}, fleet.Card{State: approved, Run: "not_run", Reason: "It stopped."}, []time.Duration{30}, "disagree"},
	} {
		e := evidence{operations: map[int64]ops{1: c.history}, final: map[int64]fleet.Card{}, runs: map[int64][]time.Time{}}
		if c.final.State != "" {
			e.final[1], e.operations[1] = c.final, append(c.history, op(100, 110, read, c.final.State))
		}
		for _, at := range c.runs {
			e.runs[1] = append(e.runs[1], epoch.Add(at))
		}
		if err := e.check(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
