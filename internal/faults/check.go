package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// What can happen to a card. The server's own ending of one is named after the state that it leaves.
const (
	approve, deny, read, run = "approve", "deny", "read", "run"
	cancelled, expired       = "cancelled", "expired"
)

// How a decision is answered. A read is answered with a state.
const (
	accepted, late, unanswered, missing = "accepted", "late", "unanswered", "missing"
	pending, approved, denied           = "pending", "approved", "denied"
)

type cardState struct {
	state string
	ran   bool
}

// cardModel is what one card promises: it ends once, and its tool runs at most once, after an approval.
var cardModel = porcupine.Model{
	Init: func() any { return cardState{state: pending} },
	Step: func(before, action, outcome any) (bool, any) {
		card, _ := before.(cardState)
		open := card.state == pending
		switch action {
		case read:
			return outcome == card.state, card
		case run:
			return card.state == approved && !card.ran, cardState{approved, true}
		case cancelled, expired:
			return open, cardState{state: fmt.Sprint(action)}
		}
		switch {
		case !open:
			return outcome == late || outcome == unanswered, card
		case action == approve:
			card.state = approved
		default:
			card.state = denied
		}
		return outcome == accepted || outcome == unanswered, card
	},
}

// evidence is all that is known once nothing is under way, by the cards' numbers.
type evidence struct {
	// operations end with a read of each card that still exists.
	operations map[int64][]porcupine.Operation
	final      map[int64]fleet.Card
	runs       map[int64][]time.Time
}

// check returns the first few broken promises.
func (e evidence) check() error {
	numbers := slices.Concat(slices.Collect(maps.Keys(e.operations)), slices.Collect(maps.Keys(e.runs)), slices.Collect(maps.Keys(e.final)))
	slices.Sort(numbers)
	var broken []error
	for _, n := range slices.Compact(numbers) {
		if flaw := e.flaw(n); flaw != "" {
			broken = append(broken, fmt.Errorf("card %d: %s: %+v after %s", n, flaw, e.final[n], describe(e.timeline(n))))
		}
	}
	return fleet.FirstFew(broken)
}

// tested fails if few approved tools ran: a server that runs none, and gives a reason each time, breaks no promise.
func (e evidence) tested() error {
	approvals := 0
	for _, card := range e.final {
		if card.State == approved {
			approvals++
		}
	}
	if 4*len(e.runs) <= approvals {
		return fmt.Errorf("only %d of %d approved tools ran, so too little was tested", len(e.runs), approvals)
	}
	return nil
}

func (e evidence) flaw(n int64) string {
	card, exists := e.final[n]
	switch runs := len(e.runs[n]); {
	case runs > 1:
		return "its tool ran twice"
	case runs == 1 && card.State != approved:
		return "its tool ran unapproved"
	case !exists:
		return "it was lost"
	case card.State == pending:
		return "it stayed pending"
	case card.Run == "running" || card.State == approved && card.Run == "not_run" && card.Reason == "":
		return "its approval came to nothing, and no reason is given"
	case card.Run != "unknown" && (card.Run == "succeeded") != (runs == 1):
		return "its record and the MCP server's log disagree"
	case !porcupine.CheckOperations(cardModel, e.timeline(n)):
		return "no order of events explains the answers"
	}
	return ""
}

// timeline adds to a card's requests what the server did by itself.
func (e evidence) timeline(n int64) []porcupine.Operation {
	all := slices.Clone(e.operations[n])
	for _, at := range e.runs[n] {
		all = append(all, porcupine.Operation{Input: run, Call: stamp(at), Return: stamp(at)})
	}
	if state := e.final[n].State; state == cancelled || state == expired {
		all = append(all, porcupine.Operation{Input: state, Return: math.MaxInt64})
	}
	return all
}

func describe(operations []porcupine.Operation) string {
	var lines []string
	for _, op := range operations {
		lines = append(lines, fmt.Sprintf("\n\t%v to %v: %v %v", time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output))
	}
	return strings.Join(lines, "")
}

// figures counts the cards by how they ended, and the decisions by how they were answered.
func (e evidence) figures() (cards, decisions map[string]int) {
	cards, decisions = map[string]int{}, map[string]int{}
	for n, card := range e.final {
		if card.State == approved {
			cards["approved and "+card.Run]++
		} else {
			cards[card.State]++
		}
		for _, op := range e.operations[n] {
			if op.Input != read {
				decisions[fmt.Sprint(op.Output)]++
			}
		}
	}
	return cards, decisions
}
