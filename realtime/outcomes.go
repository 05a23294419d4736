package realtime

import (
	"context"
	"errors"
	"slices"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools"
)

// To a model, the outcome of a task or plan is the late result of the call that began it.

// tellOutcome has the model tell the learner how a task or plan ended.
func (c *conversation) tellOutcome(stepID, tool string, status Progress, report string) {
	step := tools.Step{ID: stepID, ModelName: agentsConnector + "__" + tool, Status: tools.Failed, Result: report, Permit: "free"}
	if status == succeeded {
		step.Status = tools.Succeeded
	}
	c.transcript.tellLater(&entry{step: &step})
	c.turn.begun = true
	for _, e := range c.transcript.entries { // for the sessions that follow this one
		if e.id() == stepID {
			e.step.Result = report
		}
	}
}

// reportPlan gives a plan's outcome to the thread's call or reply, and starts a reply if there is none.
func (e *Engine) reportPlan(learner auth.Learner, p Plan) {
	learner.Delegated = false
	assistant, err := e.ThreadAssistant(context.Background(), learner, p.threadID)
	if err == nil {
		_, err = e.deliver(context.Background(), learner, assistant, delivery{ThreadID: p.threadID, StepID: p.StepID, Status: p.Status, Report: p.report()})
	}
	if err != nil && !errors.Is(err, ErrClosing) {
		e.Log.Warn("the assistant could not be told that a plan ended", "plan", p.ID, "error", err)
	}
}

// addOutcomes puts what has become of a thread's tasks and plans in the steps that began them. steps are newest first.
func (e *Engine) addOutcomes(ctx context.Context, threadID string, steps []tools.Step) error {
	if !slices.ContainsFunc(steps, func(s tools.Step) bool { return s.Tool == delegateTool || s.Tool == planTool }) {
		return nil
	}
	const recent = `thread_id = $1 AND step_id >= $2 AND `
	oldest, reports := steps[len(steps)-1].ID, map[string]string{}
	activities, err := findActivities(ctx, e.DB, recent+`parent_id = '' AND NOT `+atWork, threadID, oldest)
	if err != nil {
		return err
	}
	for _, a := range activities {
		reports[a.StepID] = a.report()
	}
	plans, err := findPlans(ctx, e.DB, recent+`status <> 'proposed'`, threadID, oldest)
	for _, p := range plans {
		reports[p.StepID] = p.report()
	}
	for i, s := range steps {
		if report, ok := reports[s.ID]; ok {
			steps[i].Result = report
		}
	}
	return err
}
