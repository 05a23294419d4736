package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/store"
)

// curious is a source whose tool is run.
type curious struct {
	slowSource
	run func(context.Context, Ask) string
}

func (c *curious) Run(ctx context.Context, request Request) (Output, error) {
	if err := request.Commit(); err != nil {
		return Output{}, err
	}
	return Output{Text: c.run(ctx, request.Ask)}, ctx.Err()
}

var sure = approval.Question{Message: "Sure?", Schema: json.RawMessage(`{"type":"object"}`)}

// thinking has the learner answer each question after a while.
func (f *fixture) thinking(t *testing.T, d time.Duration) {
	approve := f.caller.OnApproval
	f.caller.OnApproval = func(a approval.Approval) {
		if a.Kind == "" {
			approve(a)
		} else if a.State == approval.Pending {
			time.AfterFunc(d, func() { _, _ = f.approvals.Answer(t.Context(), ada, a.ID, approval.Answer{}) })
		}
	}
}

func TestTheRunTimeStandsStillWhileTheLearnerThinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, &curious{run: func(ctx context.Context, ask Ask) string {
			time.Sleep(50 * time.Second)
			var both sync.WaitGroup
			for range 2 {
				both.Go(func() { _, _ = ask(ctx, sure) })
			}
			both.Wait()
			<-ctx.Done()
			return ""
		}})
		f.thinking(t, 40*time.Second)
		began := time.Now()
		step, _ := f.run(t.Context())
		// One question at a time, and then the 10 s that were left.
		if took := time.Since(began); took != 140*time.Second || !strings.Contains(step.Result, "within the limit of 1m0s") {
			t.Errorf("after %v: %s", took, step.Result)
		}
	})
}

func TestQuestionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, &curious{run: func(ctx context.Context, ask Ask) string {
			_, long := ask(ctx, approval.Question{Message: strings.Repeat("?", 32<<10), Schema: sure.Schema})
			for answered := 0; ; answered++ {
				if _, err := ask(ctx, sure); err != nil {
					return fmt.Sprintf("%v; %d answers; %v", long, answered, err)
				}
			}
		}})
		f.thinking(t, time.Second)
		const want = "it is over the limit of 32768 bytes per question; 9 answers; it is past the limit of 10 questions per tool call"
		if step, _ := f.run(t.Context()); step.Result != want {
			t.Errorf("got %s", step.Result)
		}
	})
}

func TestACardOutlastsAnOutageAndALostWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, &slowSource{})
		rename := func(from, to string) {
			if err := f.db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
				_, err := tx.ExecContext(ctx, `ALTER TABLE `+from+` RENAME TO `+to)
				return err
			}); err != nil {
				t.Fatal(err)
			}
		}
		cards, ended := make(chan approval.Approval, 4), make(chan Step)
		f.caller.Window, f.caller.OnApproval = approval.TextWindow, func(a approval.Approval) { cards <- a }
		go func() {
			step, _ := f.run(t.Context())
			ended <- step
		}()
		card := <-cards
		rename("approvals", "away")
		time.Sleep(71 * time.Second)
		rename("away", "approvals")
		back := time.Now()
		elsewhere := approval.NewService(f.db, &bus.Bus{}, 1)
		if _, err := elsewhere.Decide(t.Context(), ada, card.ID, approval.Approve); err != nil {
			t.Error(err)
		}
		if step := <-ended; step.Status != Succeeded || time.Since(back) > 3*time.Second {
			t.Errorf("%v later the step is %s: %s", time.Since(back), step.Status, step.Result)
		}
	})
}
