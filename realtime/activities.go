package realtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// Activity is one run of an agent: an assistant that works on a task for another.
type Activity struct {
	ID        string       `json:"id"`
	StepID    string       `json:"step_id,omitempty" doc:"The tool call that delegated it."`
	ParentID  string       `json:"parent_id,omitempty" doc:"The activity that delegated it."`
	PlanID    string       `json:"plan_id,omitempty"`
	PlanStep  string       `json:"plan_step,omitempty"`
	Assistant string       `json:"assistant"`
	Title     string       `json:"title" doc:"The assistant's."`
	Task      string       `json:"task"`
	Status    Progress     `json:"status" enum:"running,waiting,succeeded,failed,stopped"`
	Result    string       `json:"result,omitempty" doc:"The agent's answer, or why there is none."`
	Steps     []tools.Step `json:"steps" doc:"Long results are cut, and long arguments left out."`

	threadID string
	seq      int64
}

const (
	activityColumns = `id, thread_id, step_id, parent_id, plan_id, plan_step, assistant, title, task, status, result`
	atWork          = `status IN ('running', 'waiting')`
	// excerptLength bounds the texts that are sent again with each change to an activity or plan.
	excerptLength = 1500
)

func activityFields(a *Activity) []any {
	return []any{&a.ID, &a.threadID, &a.StepID, &a.ParentID, &a.PlanID, &a.PlanStep, &a.Assistant, &a.Title, &a.Task, &a.Status, &a.Result, &a.seq}
}

func findActivities(ctx context.Context, q store.Querier, where string, args ...any) ([]Activity, error) {
	return store.All(ctx, q, activityFields, `SELECT `+activityColumns+`, seq FROM activities WHERE `+where, args...)
}

func (e *Engine) activity(ctx context.Context, learner auth.Learner, id string) (Activity, error) {
	a, err := store.First(findActivities(ctx, e.DB, `id = $1 AND workspace = $2 AND learner = $3`, id, learner.Workspace, learner.ID))
	if err != nil {
		return a, err
	}
	return a, e.addSteps(ctx, &a)
}

func (e *Engine) addSteps(ctx context.Context, a *Activity) (err error) {
	a.Steps, err = e.Gate.ActivitySteps(ctx, a.ID)
	for i := range a.Steps {
		s := &a.Steps[i]
		if s.Result = tools.Shorten(s.Result, excerptLength); len(s.Arguments) > excerptLength {
			s.Arguments = json.RawMessage(`{}`)
		}
	}
	return err
}

// report words an activity's ending for the assistant that delegated it.
func (a Activity) report() string {
	verb := map[Progress]string{succeeded: "reports:", failed: "could not finish.", stopped: "was stopped."}[a.Status]
	return fmt.Sprintf("%s %s %s", a.Title, verb, a.Result)
}

// agentEvents returns up to limit of each of a thread's activities and plans that changed
// with after < seq <= upTo. A change to one of an activity's steps is a change to it.
func (e *Engine) agentEvents(ctx context.Context, threadID string, after, upTo int64, limit int) (events []Event, _ error) {
	const between = `thread_id = $1 AND seq > $2 AND seq <= $3`
	activities, err := store.All(ctx, e.DB, activityFields, `SELECT `+activityColumns+`, latest FROM activities JOIN (
		SELECT changed, MAX(seq) AS latest FROM (
			SELECT id AS changed, seq FROM activities WHERE `+between+`
			UNION ALL SELECT activity_id, seq FROM tool_calls WHERE `+between+` AND activity_id <> ''
		) AS changes GROUP BY changed) AS newest ON id = changed ORDER BY latest LIMIT $4`, threadID, after, upTo, limit)
	if err != nil {
		return nil, err
	}
	for _, a := range activities {
		if err := e.addSteps(ctx, &a); err != nil {
			return nil, err
		}
		events = append(events, Event{Type: "activity", Seq: a.seq, Activity: &a})
	}
	plans, err := findPlans(ctx, e.DB, between+` ORDER BY seq LIMIT $4`, threadID, after, upTo, limit)
	for _, p := range plans {
		events = append(events, Event{Type: "plan", Seq: p.seq, Plan: &p})
	}
	return events, err
}

// nextSeq numbers a change within its thread, and wakes the thread's listeners.
func (e *Engine) nextSeq(ctx context.Context, tx *store.Tx, threadID string) (int64, error) {
	tx.OnCommit(func() { e.Bus.Wake(threadID) })
	return tx.NextSeq(ctx, threadID)
}

func (e *Engine) roomForAgents(ctx context.Context, tx *store.Tx, learner auth.Learner) (int, error) {
	var busy int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM activities WHERE workspace = $1 AND learner = $2 AND `+atWork, learner.Workspace, learner.ID).Scan(&busy)
	return e.Limits.Agents - busy, err
}

func (e *Engine) needRoom(ctx context.Context, tx *store.Tx, learner auth.Learner) error {
	room, err := e.roomForAgents(ctx, tx, learner)
	if err == nil && room <= 0 {
		return fault.AtCap("agents", "the limit of %d agents at work for one learner is reached; wait for one to end", e.Limits.Agents)
	}
	return err
}

func (e *Engine) addActivity(ctx context.Context, tx *store.Tx, a *agent) error {
	seq, err := e.nextSeq(ctx, tx, a.threadID)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO activities (`+activityColumns+`, seq, workspace, learner, node, stop_asked, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, '', $11, $12, $13, $14, FALSE, $15)`,
		a.ID, a.threadID, a.StepID, a.ParentID, a.PlanID, a.PlanStep, a.Assistant, a.Title, a.Task, a.Status,
		seq, a.learner.Workspace, a.learner.ID, e.Node.ID(), store.Now().UnixMicro())
	if err != nil {
		return err
	}
	return e.Node.Fence(ctx, tx)
}

// saveActivity stores a's status and result, unless it has already ended. If it is a
// plan's step, the plan follows, next says how that goes on, and the plan is returned.
func (e *Engine) saveActivity(ctx context.Context, tx *store.Tx, a Activity, next func(*Plan) error) (Plan, error) {
	seq, err := e.nextSeq(ctx, tx, a.threadID)
	if err != nil {
		return Plan{}, err
	}
	n, err := tx.Change(ctx, `UPDATE activities SET seq = $2, status = $3, result = $4 WHERE id = $1 AND `+atWork, a.ID, seq, a.Status, a.Result)
	if err != nil || n == 0 || a.PlanID == "" {
		return Plan{}, err
	}
	return e.changePlan(ctx, tx, a.threadID, a.PlanID, func(p *Plan) error {
		s := p.step(a.PlanStep)
		s.Status, s.Result = a.Status, tools.Shorten(a.Result, excerptLength)
		p.block()
		return next(p)
	})
}

func haltPlan(p *Plan) error {
	p.halt()
	return nil
}

// disownIfInDoubt fails agents that a write may have stored, though it ended in err. Nobody runs
// them, and while this node lives nobody else would end them.
func (e *Engine) disownIfInDoubt(err error, agents ...*agent) {
	if !errors.Is(err, store.ErrInDoubt) {
		return
	}
	for _, a := range agents {
		lost := a.Activity
		lost.Status, lost.Result = failed, "The database was unavailable, so it never started."
		e.Node.Mend(a.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
			_, err := e.saveActivity(ctx, tx, lost, haltPlan)
			return err
		})
	}
}

// CloseOrphans fails the activities of a node that has gone, and halts their plans: nothing runs again unasked.
func (e *Engine) CloseOrphans(ctx context.Context, tx *store.Tx, node string) error {
	orphans, err := findActivities(ctx, tx, `node = $1 AND `+atWork, node)
	for _, a := range orphans {
		if a.Status, a.Result = failed, "The server restarted."; err == nil {
			_, err = e.saveActivity(ctx, tx, a, haltPlan)
		}
	}
	return err
}
