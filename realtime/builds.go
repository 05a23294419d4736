package realtime

import (
	"context"
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// A build has no goroutine of its own. The transaction that starts a plan, retries a
// step or ends one also claims the steps that have become ready, and its node runs them.

func findPlans(ctx context.Context, q store.Querier, where string, args ...any) ([]Plan, error) {
	return store.All(ctx, q, func(p *Plan) []any {
		return []any{&p.ID, &p.threadID, &p.seq, &p.StepID, &p.Title, &p.Status, store.JSON{Of: &p.Steps}}
	}, `SELECT id, thread_id, seq, step_id, title, status, steps FROM plans WHERE `+where, args...)
}

func (e *Engine) plan(ctx context.Context, learner auth.Learner, id string) (Plan, error) {
	return store.First(findPlans(ctx, e.DB, `id = $1 AND workspace = $2 AND learner = $3`, id, learner.Workspace, learner.ID))
}

func (e *Engine) addPlan(ctx context.Context, learner auth.Learner, p Plan) error {
	return e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		seq, err := e.nextSeq(ctx, tx, p.threadID)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO plans (id, workspace, learner, thread_id, seq, step_id, title, status, steps, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			p.ID, learner.Workspace, learner.ID, p.threadID, seq, p.StepID, p.Title, p.Status, store.JSON{Of: &p.Steps}, store.Now().UnixMicro())
		return err
	})
}

// changePlan runs change on the stored plan. One learner's writes take turns, also across nodes.
func (e *Engine) changePlan(ctx context.Context, tx *store.Tx, threadID, id string, change func(*Plan) error) (Plan, error) {
	seq, err := e.nextSeq(ctx, tx, threadID)
	if err != nil {
		return Plan{}, err
	}
	p, err := store.First(findPlans(ctx, tx, `id = $1`, id))
	if err == nil {
		err = change(&p)
	}
	if err != nil {
		return p, err
	}
	p.sumUp()
	_, err = tx.ExecContext(ctx, `UPDATE plans SET seq = $2, status = $3, steps = $4 WHERE id = $1`, id, seq, p.Status, store.JSON{Of: &p.Steps})
	return p, err
}

// steer is changePlan at the learner's request.
func (e *Engine) steer(ctx context.Context, learner auth.Learner, id string, change func(context.Context, *store.Tx, *Plan) error) (Plan, error) {
	p, err := e.plan(ctx, learner, id)
	if err != nil {
		return p, err
	}
	threadID := p.threadID
	err = e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) (err error) {
		p, err = e.changePlan(ctx, tx, threadID, id, func(p *Plan) error { return change(ctx, tx, p) })
		return err
	})
	e.disownIfInDoubt(err, p.claimed...)
	return p, err
}

func (p *Plan) answer(status Progress) error {
	if p.Status != proposed {
		return fault.New(fault.Conflict, "the plan has already been started or dismissed: it is %s", p.Status)
	}
	p.Status = status
	return nil
}

// StartPlan starts a proposed plan. The first request wins.
func (e *Engine) StartPlan(ctx context.Context, learner auth.Learner, id string) (Plan, error) {
	return e.steer(ctx, learner, id, func(ctx context.Context, tx *store.Tx, p *Plan) error {
		if err := p.answer(running); err != nil {
			return err
		}
		return e.resume(ctx, tx, learner, p)
	})
}

// DismissPlan turns a proposed plan down.
func (e *Engine) DismissPlan(ctx context.Context, learner auth.Learner, id string) (Plan, error) {
	return e.steer(ctx, learner, id, func(_ context.Context, _ *store.Tx, p *Plan) error { return p.answer(dismissed) })
}

// RetryStep runs a failed or stopped step again, and then the steps that it blocked.
func (e *Engine) RetryStep(ctx context.Context, learner auth.Learner, id, step string) (Plan, error) {
	return e.steer(ctx, learner, id, func(ctx context.Context, tx *store.Tx, p *Plan) error {
		if err := p.retry(step); err != nil {
			return err
		}
		return e.resume(ctx, tx, learner, p)
	})
}

// StopPlan stops a plan and all its agents. Once it returns, none of them sends anything.
func (e *Engine) StopPlan(ctx context.Context, learner auth.Learner, id string) (Plan, error) {
	p, err := e.askPlanToStop(ctx, learner, id)
	if err == nil {
		err = e.awaitStops(ctx, p.threadID)
	}
	if err != nil {
		return p, err
	}
	return e.plan(ctx, learner, id)
}

func (e *Engine) askPlanToStop(ctx context.Context, learner auth.Learner, id string) (Plan, error) {
	return e.steer(ctx, learner, id, func(ctx context.Context, tx *store.Tx, p *Plan) error {
		if p.Status == proposed || p.Status == dismissed {
			return fault.New(fault.Conflict, "the plan has not been started")
		}
		p.halt()
		return e.askToStop(ctx, tx, p.threadID, `plan_id = $2`, id)
	})
}

// resume is startReady for a plan that may be standing still, and so needs room for an agent.
func (e *Engine) resume(ctx context.Context, tx *store.Tx, learner auth.Learner, p *Plan) error {
	if !p.has(running, waiting) {
		if err := e.needRoom(ctx, tx, learner); err != nil {
			return err
		}
	}
	starter, _ := json.Marshal(learner) // text always encodes
	if _, err := tx.ExecContext(ctx, `UPDATE plans SET starter = $2 WHERE id = $1`, p.ID, string(starter)); err != nil {
		return err
	}
	return e.startReady(ctx, tx, learner, p)
}

// startReady starts the steps that can run, as far as the learner has room for agents.
// One always starts if none is at work, since nothing else would come back for the rest.
func (e *Engine) startReady(ctx context.Context, tx *store.Tx, learner auth.Learner, p *Plan) error {
	room, err := e.roomForAgents(ctx, tx, learner)
	if err != nil {
		return err
	}
	for i := range p.Steps {
		s := &p.Steps[i]
		if !p.ready(s) || room <= 0 && p.has(running, waiting) {
			continue
		}
		room--
		a := e.newAgent(learner, p.threadID, s.Assistant, s.Task)
		a.PlanID, a.PlanStep = p.ID, s.ID
		for _, id := range s.DependsOn {
			a.inputs = append(a.inputs, p.step(id).ActivityID)
		}
		s.Status, s.ActivityID = running, a.ID
		if err := e.addActivity(ctx, tx, a); err != nil {
			return err
		}
		p.claimed = append(p.claimed, a)
		tx.OnCommit(func() { e.launch(a) })
	}
	return nil
}

// launch runs a plan's agent, which belongs to no call or page.
func (e *Engine) launch(a *agent) {
	e.launched.Add(1)
	work := func() {
		defer e.launched.Add(-1)
		e.runStep(a)
	}
	e.mu.Lock()
	closing := e.closing
	if !closing {
		e.running.Go(work)
	}
	e.mu.Unlock()
	if closing {
		work() // which only records that it could not start
	}
}
