package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// patience bounds a wait for something that has no promised time.
const patience = time.Minute

// verdict waits until nothing is under way, and checks the users' cards. The history then starts afresh.
func (t *trial) verdict(ctx context.Context, users []string) (evidence, error) {
	unsettled := fleet.Until(ctx, patience, "no tool call is open", func() bool {
		var open bool
		return t.DB.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM tool_calls WHERE status IN ('waiting', 'running'))`).Scan(&open) == nil && !open
	})
	e := evidence{final: map[int64]fleet.Card{}}
	for i, user := range users {
		cards, err := t.history.list(ctx, t.as(user, t.Nodes[i%len(t.Nodes)].URL), "")
		if err != nil {
			return e, err
		}
		for _, card := range cards {
			e.final[card.Arguments.N] = card
		}
	}
	e.operations, e.runs, t.history.operations = t.history.operations, t.school.TakeRuns(), nil
	cards, decisions := e.figures()
	t.say("%d cards: %s", len(e.final), counts(cards))
	t.say("decisions: %s", counts(decisions))
	t.say("the tools of %d cards reached the MCP server", len(e.runs))
	return e, errors.Join(unsettled, e.check(), e.tested())
}

func counts(of map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(of)) {
		parts = append(parts, fmt.Sprint(of[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
