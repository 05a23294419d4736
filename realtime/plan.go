package realtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/fault"
)

// Progress is how far an activity, a plan or one of its steps has come.
type Progress string

const (
	proposed  Progress = "proposed"
	dismissed Progress = "dismissed"
	queued    Progress = "queued"
	blocked   Progress = "blocked" // something that it depends on did not succeed
	running   Progress = "running"
	waiting   Progress = "waiting" // on a card
	succeeded Progress = "succeeded"
	failed    Progress = "failed"
	stopped   Progress = "stopped"
)

// Plan is steps with dependencies, which an assistant proposes and only the learner starts.
type Plan struct {
	ID     string     `json:"id"`
	StepID string     `json:"step_id" doc:"The tool call that proposed it."`
	Title  string     `json:"title"`
	Status Progress   `json:"status" enum:"proposed,running,succeeded,failed,stopped,dismissed"`
	Steps  []PlanStep `json:"steps"`

	threadID string
	seq      int64
	claimed  []*agent // by the transaction that returned it
}

// PlanStep is one task of a plan.
type PlanStep struct {
	ID         string   `json:"id"`
	Title      string   `json:"title"`
	Task       string   `json:"task"`
	Assistant  string   `json:"assistant"`
	DependsOn  []string `json:"depends_on"`
	Status     Progress `json:"status" enum:"queued,running,waiting,succeeded,failed,blocked,stopped"`
	ActivityID string   `json:"activity_id,omitempty" doc:"Its latest attempt."`
	Result     string   `json:"result,omitempty" doc:"The start of that activity's."`
}

func (p *Plan) step(id string) *PlanStep {
	if i := slices.IndexFunc(p.Steps, func(s PlanStep) bool { return s.ID == id }); i >= 0 {
		return &p.Steps[i]
	}
	return nil
}

func (p *Plan) has(statuses ...Progress) bool {
	return slices.ContainsFunc(p.Steps, func(s PlanStep) bool { return slices.Contains(statuses, s.Status) })
}

// dependency returns the first of s's dependencies that has one of the statuses, or nil.
func (p *Plan) dependency(s *PlanStep, statuses ...Progress) *PlanStep {
	for _, id := range s.DependsOn {
		if needed := p.step(id); slices.Contains(statuses, needed.Status) {
			return needed
		}
	}
	return nil
}

// check says what is wrong with a proposal, in words that a model can act on.
func (p *Plan) check() error {
	for i, s := range p.Steps {
		if p.step(s.ID) != &p.Steps[i] {
			return fmt.Errorf("two steps have the id %q; give each its own", s.ID)
		}
		for _, id := range s.DependsOn {
			if p.step(id) == nil {
				return fmt.Errorf("step %q depends on %q, which is not the id of a step", s.ID, id)
			}
		}
	}
	cleared := map[string]bool{}
	var visit func(path []string, id string) error
	visit = func(path []string, id string) error {
		if i := slices.Index(path, id); i >= 0 {
			return fmt.Errorf("steps depend on each other in a cycle, %s; remove one of these dependencies", strings.Join(append(path[i:], id), " -> "))
		}
		for _, next := range p.step(id).DependsOn {
			if cleared[next] {
				continue
			}
			if err := visit(append(path, id), next); err != nil {
				return err
			}
		}
		cleared[id] = true
		return nil
	}
	for _, s := range p.Steps {
		if err := visit(nil, s.ID); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) ready(s *PlanStep) bool {
	return s.Status == queued && !slices.ContainsFunc(s.DependsOn, func(id string) bool { return p.step(id).Status != succeeded })
}

func (p *Plan) replace(old, next Progress) {
	for i := range p.Steps {
		if p.Steps[i].Status == old {
			p.Steps[i].Status = next
		}
	}
}

// block works out afresh which steps cannot run.
func (p *Plan) block() {
	p.replace(blocked, queued)
	for more := true; more; {
		more = false
		for i := range p.Steps {
			if s := &p.Steps[i]; s.Status == queued && p.dependency(s, failed, stopped, blocked) != nil {
				s.Status, more = blocked, true
			}
		}
	}
}

// halt lets no further step start, until the learner retries it.
func (p *Plan) halt() { p.replace(queued, stopped) }

func (p *Plan) retry(id string) error {
	s := p.step(id)
	if s == nil {
		return fault.New(fault.NotFound, "the plan has no such step")
	}
	if s.Status != failed && s.Status != stopped {
		return fault.New(fault.Conflict, "only a failed or stopped step can be retried, and this one is %s", s.Status)
	}
	if needed := p.dependency(s, failed, stopped, blocked); needed != nil {
		return fault.New(fault.Conflict, "the step depends on %q, which has not succeeded; retry that first", needed.Title)
	}
	s.Status, s.Result = queued, ""
	p.block()
	return nil
}

// sumUp derives the status of a plan that has been started from its steps'.
func (p *Plan) sumUp() {
	switch {
	case p.Status == proposed || p.Status == dismissed:
	case p.has(running, waiting, queued):
		p.Status = running
	case p.has(stopped):
		p.Status = stopped
	case p.has(failed):
		p.Status = failed
	default:
		p.Status = succeeded
	}
}

// report words the plan for the assistant that proposed it.
func (p *Plan) report() string {
	lines := []string{fmt.Sprintf("%s: %s.", p.Title, p.Status)}
	for _, s := range p.Steps {
		if p.Status != dismissed {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s. %s", s.Title, s.Status, s.Result)))
		}
	}
	return strings.Join(lines, "\n")
}
