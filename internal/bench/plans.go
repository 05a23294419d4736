package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// planTable times plans whose steps each wait for the one before, and are each an agent that answers at once.
func (b *benchCmd) planTable(ctx context.Context, w io.Writer) error {
	return compare(w, "From asking for a plan, through starting it, to its success, "+timings, "steps", []int{2, 20}, func(steps int, report reporter) error {
		var list []object
		for i, before := 0, []string{}; i < steps; i, before = i+1, []string{fmt.Sprint(i)} {
			list = append(list, object{"id": fmt.Sprint(i), "title": "Check", "task": "Check the essay.", "assistant": assistant, "depends_on": before})
		}
		plan, _ := json.Marshal(object{"title": "Checks", "steps": list})
		c := newCast("offline", emulator.Script{})
		c.addLead()
		return b.perform(ctx, c, func(s *server, _ *client.Client) error {
			return s.timeEach(report, probe{"A plan", func(done func()) error { return s.runPlan(ctx, c, string(plan), done) }})
		})
	})
}

func (s *server) runPlan(ctx context.Context, c *cast, plan string, done func()) error {
	t, err := s.newThread(ctx, "lead", 0)
	if err != nil {
		return err
	}
	events, err := t.follow(ctx, 0)
	if err != nil {
		return err
	}
	defer events.Close()
	c.cue("agents__propose_plan", plan)
	if err := t.say(ctx); err != nil {
		return err
	}
	proposed, err := events.await(func(e event) bool { return e.Plan.Status == "proposed" })
	if err == nil {
		err = t.Do(ctx, http.MethodPost, "/v1/plans/"+proposed.Plan.ID+"/start", nil, nil)
	}
	if err == nil {
		_, err = events.await(func(e event) bool { return e.Plan.Status == "succeeded" })
	}
	done()
	return errors.Join(err, t.Do(ctx, http.MethodDelete, t.path(), nil, nil)) // so that its last reply cannot take the next cue
}
