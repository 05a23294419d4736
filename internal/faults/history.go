package main

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// requestTime is how long a learner waits for a node, which may be frozen.
const requestTime = 3 * time.Second

var epoch = time.Now()

func stamp(t time.Time) int64 { return int64(t.Sub(epoch)) }

// history is every request about a card, with its answer, by the card's number.
type history struct {
	mu         sync.Mutex
	operations map[int64][]porcupine.Operation
}

func (h *history) add(card int64, action, outcome string, began time.Time) {
	op := porcupine.Operation{Input: action, Output: outcome, Call: stamp(began), Return: stamp(time.Now())}
	if outcome == unanswered {
		op.Return = math.MaxInt64 // it may take effect at any later time
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.operations == nil {
		h.operations = map[int64][]porcupine.Operation{}
	}
	h.operations[card] = append(h.operations[card], op)
}

func (h *history) cards() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.operations)
}

// decide reports whether the server said what became of the decision.
func (h *history) decide(ctx context.Context, learner *client.Client, card fleet.Card, decision string) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	began, outcome := time.Now(), unanswered
	switch err := learner.Decide(ctx, card.ID, decision); {
	case err == nil:
		outcome = accepted
	case client.Status(err) == http.StatusConflict:
		outcome = late
	case client.Status(err) == http.StatusNotFound:
		outcome = missing
	case errors.Is(err, syscall.ECONNREFUSED):
		return false // it reached nobody
	}
	h.add(card.Arguments.N, decision, outcome, began)
	return outcome != unanswered
}

// read returns the card's state, or "" if no answer came.
func (h *history) read(ctx context.Context, learner *client.Client, card fleet.Card) string {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	began := time.Now()
	var now fleet.Card
	if err := learner.Do(ctx, http.MethodGet, "/v1/approvals/"+card.ID, nil, &now); client.Status(err) == http.StatusNotFound {
		now.State = missing
	} else if err != nil {
		return ""
	}
	h.add(card.Arguments.N, read, now.State, began)
	return now.State
}

// list returns the learner's cards in a state, and counts as a read of each.
func (h *history) list(ctx context.Context, learner *client.Client, state string) ([]fleet.Card, error) {
	began := time.Now()
	cards, err := fleet.Cards(ctx, learner, state)
	for _, card := range cards {
		h.add(card.Arguments.N, read, card.State, began)
	}
	return cards, err
}
