package realtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// delegates lists the assistants that one may hand work to now, among those that the learner may use.
func (e *Engine) delegates(learner auth.Learner, from string) []*Assistant {
	owner, err := e.Assistant(learner, from)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(e.Assistants(learner), func(a *Assistant) bool { return !slices.Contains(owner.Delegates, a.Name) })
}

func (e *Engine) delegate(learner auth.Learner, from, to string) (*Assistant, error) {
	for _, a := range e.delegates(learner, from) {
		if a.Name == to {
			return a, nil
		}
	}
	return nil, fault.New(fault.Forbidden, "Work can no longer be handed to %q", to)
}

// StaleGrant returns a test of whether a grant's tool is gone or changed for an
// assistant and for every agent that can work in its threads.
func (e *Engine) StaleGrant(ctx context.Context, learner auth.Learner, assistant *Assistant) func(approval.Grant) bool {
	var toolsets []*tools.Toolset
	for team := []*Assistant{assistant}; len(toolsets) < len(team); {
		member := team[len(toolsets)]
		toolsets = append(toolsets, member.Catalog.Toolset(ctx, learner))
		for _, a := range e.delegates(learner, member.Name) {
			if !slices.Contains(team, a) {
				team = append(team, a)
			}
		}
	}
	return func(g approval.Grant) bool {
		return !slices.ContainsFunc(toolsets, func(s *tools.Toolset) bool { return !s.Outdates(g.Connector, g.Tool, g.Fingerprint) })
	}
}

type taskRequest struct {
	Assistant string `json:"assistant"`
	Task      string `json:"task"`
}

// handOver starts a task and returns at once. The task lives no longer than c, which
// is told its result, and which does not acknowledge its own end before the task's.
func (c *conversation) handOver(ctx context.Context, req tools.Request, task taskRequest) (string, error) {
	e := c.engine
	if _, err := e.delegate(c.learner, c.assistant.Name, task.Assistant); err != nil {
		return "", err
	}
	a := e.newAgent(c.learner, req.Caller.ThreadID, task.Assistant, strings.TrimSpace(task.Task))
	if a.StepID, a.presence = req.StepID, &c.presence; c.agent != nil {
		a.ParentID, a.depth, a.presence = c.agent.ID, c.agent.depth+1, c.agent.presence
	}
	err := e.DB.WriteFor(ctx, c.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		if err := e.needRoom(ctx, tx, c.learner); err != nil {
			return err
		}
		return e.addActivity(ctx, tx, a)
	})
	if err != nil {
		e.disownIfInDoubt(err, a)
		return "", c.refusal("The task was not started", err)
	}
	err = c.ask(func() error {
		c.tasks++
		c.workers.Go(func() {
			ended := e.work(c.watch.Around(c.ctx), a)
			c.post(func() {
				c.tasks--
				c.tellOutcome(ended.StepID, delegateTool, ended.Status, ended.report())
			})
		})
		return nil
	})
	if err != nil {
		return "", errors.New(e.conclude(a, endHangUp, context.Cause(c.ctx).Error()).report())
	}
	return a.Title + " has started on it. The result will follow.", nil
}

type planRequest struct {
	Title string     `json:"title"`
	Steps []PlanStep `json:"steps"`
}

// propose stores a plan for the learner to start.
func (c *conversation) propose(ctx context.Context, req tools.Request, proposal planRequest) (string, error) {
	p := Plan{ID: store.NewID(), Title: proposal.Title, Status: proposed, threadID: c.threadID, StepID: req.StepID}
	for _, s := range proposal.Steps {
		p.Steps = append(p.Steps, PlanStep{ID: s.ID, Title: s.Title, Task: s.Task, Assistant: s.Assistant, Status: queued,
			DependsOn: append([]string{}, slices.Compact(slices.Sorted(slices.Values(s.DependsOn)))...)})
	}
	if err := p.check(); err != nil {
		return "", fmt.Errorf("%s: %w", notProposed, err)
	}
	if err := c.engine.addPlan(ctx, c.learner, p); err != nil {
		return "", c.refusal(notProposed, err)
	}
	return "The plan is on the screen. Nothing runs until Start is pressed.", nil
}

const notProposed = "The plan was not proposed"

// refusal words err for the model. The server's own faults stay in the log.
func (c *conversation) refusal(what string, err error) error {
	c.engine.Observer.Refused(err)
	if _, fit := errors.AsType[*fault.Error](err); !fit {
		c.log.Error("a task or plan could not be stored", "error", err)
		err = errors.New("the server could not store it")
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (c *conversation) giveUp(_ context.Context, _ tools.Request, args struct {
	Reason string `json:"reason" jsonschema:"What could not be done and why, and what was done."`
}) (string, error) {
	c.post(func() { c.end(endFault, args.Reason) })
	return "The task has been marked as failed.", nil
}
