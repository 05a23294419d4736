package scenarios

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// changeActivities does what another node might have, and wakes nobody.
func (m *team) changeActivities(change string) {
	m.Helper()
	equal(m.scene, "the change's error", m.app.Load().Engine.DB.Write(m.Context(), func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE activities SET `+change)
		return err
	}), nil)
}

func TestPlanRetryKnowsEveryEarlierAttempt(t *testing.T) {
	withTeam(t, func(m *team) {
		page, id := m.builds("a|clerk|mail sam")
		card := page.card()
		m.mind.Set(chores[0], llmemu.Rule{Fail: true})
		m.decide(card, "approve_for_conversation")
		for range 2 { // the second attempt calls nothing
			page.plan("failed")
			page.says("assistant", "It is over.")
			equal(m.scene, "the retry", m.steer(id, "steps/a/retry"), http.StatusOK)
		}
		page.plan("failed")
		contains(m.scene, "the third attempt's briefing", wordsOf(m.asked("mail sam")), "Email sent.")
	})
}

func TestPlanGoesNoFurtherOnceAStopIsStored(t *testing.T) {
	withTeam(t, func(m *team) {
		page, _ := m.builds("a|clerk|mail sam", "b|clerk|read grades|a")
		card := page.card()
		m.changeActivities(`stop_asked = TRUE`)
		m.decide(card, "deny") // the agent finishes before it has heard of the stop
		page.plan("stopped stopped blocked")
		m.wantRuns()
	})
}

func TestPlanThatIsSlowToStopHoldsUpNoRemoval(t *testing.T) {
	withTeam(t, func(m *team) {
		page, _ := m.builds("a|clerk|read grades", "b|clerk|mail sam|a")
		page.card()
		m.changeActivities(`status = 'running' WHERE plan_step = 'a'`) // as on a node that has died
		own := m.has(calling(email, `{"to":"me"}`)...).cardFor(`"me"`)
		ctx, cancel := context.WithTimeout(m.Context(), time.Second)
		defer cancel()
		var removal sync.WaitGroup
		defer removal.Wait()
		removal.Go(func() {
			_ = m.app.Load().Engine.EndAll(ctx, "school", func(auth.Learner) bool { return true }, "Removed.")
		})
		time.Sleep(time.Second / 2)
		m.wantApproval(own.ID, approval.Cancelled, approval.NotRun)
	})
}

func TestPlanWhoseStartIsInDoubtCanBeRetried(t *testing.T) {
	t.Parallel()
	cable := services.NewCable(t, services.Postgres(t))
	synctest.Test(t, func(t *testing.T) {
		m := new(team)
		s := newScene(t, "xai", m.join, func(s *scene) { s.cfg.Database = cable.URL })
		page := m.has(planOf("a|clerk|read grades"))
		id := page.plan("proposed").ID
		page.becomes("idle")
		cable.CutAtCommit("INSERT INTO activities")
		// This takes longer than a client waits.
		_, err := s.app.Load().Engine.StartPlan(t.Context(), auth.Learner{Workspace: "school", ID: "ada", Role: auth.RoleLearner}, id)
		equal(s, "whether the start is in doubt", errors.Is(err, store.ErrInDoubt), true)
		cable.SetCut(false)
		time.Sleep(3 * time.Second)
		page = s.openTab(page.thread, "back")
		contains(s, "the reason", page.plan("failed").Steps[0].Result, "never started")
		equal(s, "the retry", s.steer(id, "steps/a/retry"), http.StatusOK)
		page.says("assistant", "It is over.")
		s.wantRuns("get_grades {}")
	})
}

func TestPlanThatOutrunsItsThreadsDeletionLeavesNothingOpen(t *testing.T) {
	withTeam(t, func(m *team) {
		page, _ := m.builds("a|clerk|mail sam", "b|clerk|mail kim")
		approved := page.card()
		page.card()
		db := m.app.Load().Engine.DB
		m.check(db.Write(m.Context(), func(ctx context.Context, tx *store.Tx) error { return tx.DeleteThread(ctx, page.thread) }))
		m.decide(approved, "approve")
		time.Sleep(3 * time.Second)
		outcomes, err := store.Texts(m.Context(), db, `SELECT outcome FROM tool_calls WHERE tool = 'email_tutor'`)
		m.check(err)
		equal(m.scene, "the audit log", strings.Join(outcomes, " "), "not_run not_run")
		m.wantRuns()
	})
}

func TestHangingUpOnATaskDoesNotWaitForTheDatabase(t *testing.T) {
	t.Parallel()
	cable := services.NewCable(t, services.Postgres(t))
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "xai", new(team).join, func(s *scene) { s.cfg.Database = cable.URL })
		c := s.call()
		s.model.Say("", toolCall(delegateTool, string(task("clerk", "mail sam").Arguments)))
		c.ask()
		card := c.cardFor("sam")
		time.Sleep(time.Second) // no commit is in flight
		cable.SetCut(true)
		equal(s, "the hang-up", s.status(http.MethodDelete, "/v1/calls/"+c.Info.ID, nil), http.StatusOK)
		cable.SetCut(false)
		time.Sleep(3 * time.Second)
		s.openTab(c.thread, "back").activity("mail sam", "stopped")
		s.wantApproval(card.ID, approval.Cancelled, approval.NotRun)
		s.wantRuns()
	})
}
