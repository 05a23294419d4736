package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// rollingRestart drains and restarts each node in turn, under calls that keep asking for tools through nginx.
func (t *trial) rollingRestart(ctx context.Context) error {
	proxy, err := t.Proxy(ctx)
	if err != nil {
		return err
	}
	calls, calling := errgroup.WithContext(ctx)
	var callers []*caller
	var users []string
	var over atomic.Bool
	for i := range t.Calls {
		users = append(users, fmt.Sprint("caller-", i))
		c := &caller{trial: t, learner: t.as(users[i], proxy), dice: t.dice(-1 - i), dawdles: i%10 == 1, over: &over, heard: map[string]bool{}}
		callers = append(callers, c)
		calls.Go(func() error { return c.talk(calling) })
	}
	var slowest time.Duration
	calls.Go(func() error {
		defer over.Store(true)
		err := fleet.Until(calling, patience, "every call has started", func() bool {
			return !slices.ContainsFunc(callers, func(c *caller) bool { return c.legs.Load() == 0 })
		})
		for _, n := range t.Nodes {
			if err != nil {
				break
			}
			t.say("draining and restarting %s", n.Name)
			began := time.Now()
			if err = n.Drain(); err == nil {
				slowest, err = max(slowest, time.Since(began)), n.Start(calling)
			}
		}
		return err
	})
	if err := calls.Wait(); err != nil {
		return err
	}

	e, err := t.verdict(ctx, users)
	var moves, lines int
	for _, c := range callers {
		moves, lines = moves+int(c.legs.Load())-1, lines+len(c.typed)
		err = errors.Join(err, c.checkThread(ctx))
	}
	for _, card := range e.final {
		if card.State == approved && card.Run != "succeeded" {
			err = errors.Join(err, fmt.Errorf("an approved tool did not run to its end: %+v", card))
		}
	}
	t.say("%d calls moved %d times and typed %d lines; the longest drain took %.1f s, with a grace period of %v", t.Calls, moves, lines, slowest.Seconds(), t.Drain)
	if err == nil {
		t.say("PASS: every call went on in its thread, which holds each line and one greeting, and every approved tool ran once")
	}
	return err
}

// caller is a learner in a call.
type caller struct {
	*trial
	learner *client.Client
	dice    dice
	// dawdles: cards are left open until the call moves or the restart is over, so it has no quiet moment.
	dawdles bool
	over    *atomic.Bool

	thread        string
	typed         []string
	heard         map[string]bool // replies, by id; owned by onEvent
	legs, answers atomic.Int64
	card          atomic.Pointer[fleet.Card] // the latest that was requested, until it is decided
}

func (c *caller) talk(ctx context.Context) (err error) {
	time.Sleep(c.dice.upTo(time.Second))
	call, err := c.learner.Call(ctx, client.CallOptions{Assistant: fleet.Assistant, Transport: client.WebSocket, OnEvent: c.onEvent})
	if err != nil {
		return err
	}
	c.thread = call.Info.ThreadID
	defer func() { err = errors.Join(err, call.Hangup()) }()
	until := func(what string, done func() bool) error {
		ended := false
		err := fleet.Until(ctx, patience, what+" in thread "+c.thread, func() bool {
			select {
			case <-call.Done():
				ended = true
			default:
			}
			return ended || done()
		})
		if ended {
			return fmt.Errorf("the call in thread %s ended", c.thread)
		}
		return err
	}
	if err := until("the greeting is heard", func() bool { return c.answers.Load() > 0 }); err != nil {
		return err
	}
	for last := false; !last; {
		if !c.dawdles {
			time.Sleep(c.dice.upTo(3 * time.Second))
		}
		last = c.over.Load() // so that each call is seen to work after the last restart
		line, answers := fmt.Sprintf("Line %d, ask 1", len(c.typed)+1), c.answers.Load()
		if err := until("a line can be typed", func() bool { return call.Type(line) == nil }); err != nil {
			return err
		}
		c.typed = append(c.typed, line)
		if err := until("a line is answered", func() bool { return c.decideCard(ctx) && c.answers.Load() > answers }); err != nil {
			return err
		}
	}
	return nil
}

// decideCard reports whether nothing is left to try again.
func (c *caller) decideCard(ctx context.Context) bool {
	card := c.card.Load()
	if card == nil || c.dawdles && !c.over.Load() {
		return true
	}
	time.Sleep(c.dice.upTo(time.Second))
	return c.history.decide(ctx, c.learner, *card, c.dice.decision()) && c.card.CompareAndSwap(card, nil)
}

func (c *caller) onEvent(e client.Event) {
	switch {
	case e.Type == "call.started":
		c.legs.Add(1)
	case e.Type == "approval.requested":
		card := &fleet.Card{ID: e.Approval.ID}
		_, _ = fmt.Sscanf(string(e.Approval.Arguments), `{"n":%d}`, &card.Arguments.N) // the check notices a card with no number
		c.card.Store(card)
	case e.Type == "transcript" && e.Message.Role == "assistant" && e.Message.Final && !c.heard[e.Message.ID]:
		c.heard[e.Message.ID] = true
		c.answers.Add(1)
	}
}

func (c *caller) checkThread(ctx context.Context) error {
	var export struct{ Entries []client.Message }
	if err := c.learner.Do(ctx, http.MethodGet, "/v1/threads/"+c.thread+"/export?format=json", nil, &export); err != nil {
		return err
	}
	var lines []string
	greetings := 0
	for _, entry := range export.Entries {
		if entry.Role == "user" {
			lines = append(lines, entry.Text)
		} else if entry.Text == fleet.Greeting {
			greetings++
		}
	}
	if !slices.Equal(lines, c.typed) || greetings != 1 || c.legs.Load() < 2 {
		return fmt.Errorf("thread %s, whose call moved %d times, holds %d greetings and %q; typed were %q", c.thread, c.legs.Load()-1, greetings, lines, c.typed)
	}
	return nil
}
