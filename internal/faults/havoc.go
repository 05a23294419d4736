package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

const (
	// cancelWithin is the promise about a dead node's cards.
	cancelWithin = 15 * time.Second
	// witness is a learner who never answers, so that only a node's death ends their card.
	witness = "witness"
)

// havoc causes one fault at a time, and repairs it.
type havoc struct {
	*trial
	dice    dice
	done    map[string]int
	longest time.Duration // from a death to the cancellation
}

// wreak goes through the faults in a shuffled order, at least once and until there have been enough approvals.
func (h *havoc) wreak(ctx context.Context) error {
	for round, before := 0, -1; ; round++ {
		if cards := h.history.cards(); cards == before {
			return errors.New("a whole round of faults passed with no new card")
		}
		before = h.history.cards()
		for _, i := range h.dice.Perm(len(h.Faults)) {
			if time.Sleep(time.Second + h.dice.upTo(time.Second)); round > 0 && h.history.cards() >= h.Approvals {
				return nil
			}
			if err := h.cause(ctx, h.Faults[i]); err != nil {
				return err
			}
			for _, n := range h.Nodes {
				if err := n.Ready(ctx); err != nil {
					return err
				}
			}
			h.done[h.Faults[i]]++
		}
	}
}

func (h *havoc) cause(ctx context.Context, fault string) (err error) {
	i, outage := h.dice.IntN(len(h.Nodes)), h.dice.upTo(2*time.Second)
	victim, bystander := h.Nodes[i], h.Nodes[(i+1)%len(h.Nodes)]
	away := func(stop, start func() error) error {
		err := stop()
		time.Sleep(outage)
		return errors.Join(err, start())
	}
	h.say("%5d cards so far; next: %s", h.history.cards(), fault)
	switch fault {
	case "redis":
		return away(h.Redis.Stop, h.Redis.Start)
	case "postgres":
		return away(h.Postgres.Stop, h.Postgres.Start)
	case "postgres-crash":
		return away(h.Postgres.Kill, h.Postgres.Start)
	case "stall": // around the time for which PostgreSQL lets a transaction stand still
		defer victim.Pause()()
		time.Sleep(3 * outage)
		return nil
	case "kill-without-redis":
		if err := h.Redis.Stop(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.Redis.Start()) }()
	}

	card, err := h.raise(ctx, victim)
	if err != nil {
		return err
	}
	died := time.Now()
	if fault == "freeze" { // for so long that it is taken for dead, and then it goes on where it stood
		defer victim.Pause()()
		return h.awaitCancel(ctx, bystander, card, died)
	}
	victim.Kill()
	// A node that is back at once leaves no closed port to give its death away.
	restart := make(chan error, 1)
	go func() {
		time.Sleep(3 * outage)
		restart <- victim.Start(ctx)
	}()
	return errors.Join(h.awaitCancel(ctx, bystander, card, died), <-restart)
}

// raise opens a card of the witness on a node.
func (h *havoc) raise(ctx context.Context, node *fleet.Node) (card fleet.Card, _ error) {
	learner := h.as(witness, node.URL)
	var thread string
	err := fleet.Until(ctx, patience, "the witness has a card", func() bool {
		if thread == "" {
			if made, err := fleet.Ask(ctx, learner, 1); err == nil {
				thread = made
			}
		}
		cards, _ := h.history.list(ctx, learner, pending)
		i := slices.IndexFunc(cards, func(c fleet.Card) bool { return c.ThreadID == thread })
		if i >= 0 {
			card = cards[i]
		}
		return i >= 0
	})
	return card, err
}

// awaitCancel watches from another node. A dead node's cards are all cancelled in one transaction.
func (h *havoc) awaitCancel(ctx context.Context, from *fleet.Node, card fleet.Card, died time.Time) error {
	learner := h.as(witness, from.URL)
	err := fleet.Until(ctx, cancelWithin, "a dead node's card is cancelled", func() bool { return h.history.read(ctx, learner, card) == cancelled })
	if h.longest = max(h.longest, time.Since(died)); err == nil && h.longest > cancelWithin {
		return errors.New("a dead node's card was cancelled only after " + h.longest.String())
	}
	return err
}
