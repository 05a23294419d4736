package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// nodeTable times a click on the way to its tool, on three nodes.
func (b *benchCmd) nodeTable(ctx context.Context, w io.Writer) (err error) {
	const row, clicks = "| %-10v | %-19v | %-19v |\n", 500
	school := fleet.NewSchool()
	defer school.Close()
	f, err := fleet.Start(ctx, fleet.Options{Sayso: b.Sayso, Nodes: 3, Settings: school.Settings, Durable: true})
	if err != nil {
		return err
	}
	defer func() { err = f.Close(err) }()
	fmt.Fprintf(w, "\nA click to the tool's request, on three nodes with PostgreSQL and Redis, as p50/p99 of %d:\n\n", clicks)
	fmt.Fprintf(w, row, "Cards open", "On the card's node", "On another node")
	fmt.Fprintf(w, row, "---", "---", "---")
	d := &desk{Fleet: f, school: school}
	for _, open := range []int{0, b.OpenCards} {
		if err := d.leaveOpen(ctx, open); err != nil {
			return err
		}
		var delays [2][]time.Duration
		for i := range 2 * clicks {
			delay, err := d.click(ctx, i/2, i%2)
			if err != nil {
				return err
			}
			delays[i%2] = append(delays[i%2], delay)
		}
		var left int
		if err := f.DB.QueryRowContext(ctx, `SELECT COUNT(*) FROM approvals WHERE state = 'pending'`).Scan(&left); err != nil || left != open {
			return errors.Join(err, fmt.Errorf("%d cards were open at the end, not %d", left, open))
		}
		fmt.Fprintf(w, row, open, spread(delays[0], 99), spread(delays[1], 99))
	}
	return nil
}

// desk raises and approves cards.
type desk struct {
	*fleet.Fleet
	school   *fleet.School
	learners int
}

// at is a user's way in at a node; the count goes round.
func (d *desk) at(node int, user string) *client.Client {
	return &client.Client{URL: d.Nodes[node%len(d.Nodes)].URL, Token: d.Token(fleet.Workspace, user)}
}

// raise opens a card for a new learner, in a conversation of its own.
func (d *desk) raise(ctx context.Context, node int) (user string, card fleet.Card, err error) {
	d.learners++
	user = fmt.Sprint("learner-", d.learners)
	if _, err := fleet.Ask(ctx, d.at(node, user), 1); err != nil {
		return user, card, err
	}
	for giveUp := time.Now().Add(startTime); time.Now().Before(giveUp); time.Sleep(5 * time.Millisecond) {
		if cards, err := fleet.Cards(ctx, d.at(node, user), "pending"); err != nil {
			return user, card, err
		} else if len(cards) > 0 {
			return user, cards[0], nil
		}
	}
	return user, card, errors.New("no card came")
}

func (d *desk) leaveOpen(ctx context.Context, cards int) error {
	for i := range cards {
		if _, _, err := d.raise(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// click raises a card on a node, and approves it so many nodes further on.
func (d *desk) click(ctx context.Context, node, further int) (time.Duration, error) {
	user, card, err := d.raise(ctx, node)
	if err != nil {
		return 0, err
	}
	learner, clicked := d.at(node+further, user), time.Now()
	if err := learner.Decide(ctx, card.ID, "approve"); err != nil {
		return 0, err
	}
	for time.Since(clicked) < startTime {
		time.Sleep(10 * time.Millisecond) // the MCP server notes the time itself
		if at := d.school.TakeRuns()[card.Arguments.N]; at != nil {
			return at[0].Sub(clicked), nil
		}
	}
	return 0, errors.New("an approved tool did not run")
}
