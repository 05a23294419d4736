package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// faultRun has learners race their decisions through different nodes while faults follow one another.
func (t *trial) faultRun(ctx context.Context) error {
	working, stop := context.WithCancel(ctx)
	var learners sync.WaitGroup
	var racers []*racer
	users := []string{witness}
	for i := range t.Learners {
		r := &racer{trial: t, dice: t.dice(i + 1)}
		users = append(users, fmt.Sprint("racer-", i))
		for _, n := range t.Nodes {
			r.ways = append(r.ways, t.as(users[i+1], n.URL))
		}
		racers = append(racers, r)
		learners.Go(func() {
			for working.Err() == nil {
				r.turn(ctx)
			}
		})
	}
	havoc := &havoc{trial: t, dice: t.dice(0), done: map[string]int{}}
	err := havoc.wreak(ctx)
	stop()
	learners.Wait()
	if err != nil {
		return err
	}
	// A reply that a fault held up may still be raising cards.
	err = fleet.Until(ctx, patience, "every reply has ended", func() bool {
		for _, r := range racers {
			r.decideAll(ctx)
		}
		var replies bool
		return t.DB.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM leases)`).Scan(&replies) == nil && !replies
	})
	t.say("faults: %s", counts(havoc.done))
	t.say("longest from a node's death to its cards' cancellation: %.1f s (at most %v)", havoc.longest.Seconds(), cancelWithin)
	_, broken := t.verdict(ctx, users)
	if err = errors.Join(err, broken); err == nil {
		t.say("PASS: no tool ran unapproved or twice, no acknowledged decision was lost, no card stayed pending")
	}
	return err
}

// racer is a learner with a way in at each node, whether that is up or not.
type racer struct {
	*trial
	dice dice
	ways []*client.Client
}

func (r *racer) anyWay() *client.Client { return r.ways[r.dice.IntN(len(r.ways))] }

// turn asks for a few tools, and decides their cards. What a fault cuts short is left for a later turn.
func (r *racer) turn(ctx context.Context) {
	const mostCards, looks = 10, 20
	time.Sleep(r.dice.upTo(2 * r.Rest))
	asking, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	cards := 1 + r.dice.IntN(mostCards)
	if _, err := fleet.Ask(asking, r.anyWay(), cards); err != nil {
		return
	}
	for look := 0; cards > 0 && look < looks; look++ {
		time.Sleep(100 * time.Millisecond)
		cards -= r.decideAll(ctx)
	}
}

// decideAll sends each pending card two decisions and a read at once, each through another node.
func (r *racer) decideAll(ctx context.Context) (cards int) {
	const mostApart = 10 * time.Millisecond
	listing, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	open, _ := r.history.list(listing, r.anyWay(), pending)
	var racing sync.WaitGroup
	for _, card := range open {
		for i, node := range r.dice.Perm(len(r.ways)) {
			decision, delay := r.dice.decision(), r.dice.upTo(mostApart)
			racing.Go(func() {
				if time.Sleep(delay); i == 0 {
					r.history.read(ctx, r.ways[node], card)
				} else {
					r.history.decide(ctx, r.ways[node], card, decision)
				}
			})
		}
	}
	racing.Wait()
	return len(open)
}
