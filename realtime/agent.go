package realtime

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

const agentInstructions = "You are working on one task for another assistant. The user does not see your words and cannot answer them. " +
	"If a tool is denied or times out, carry on without it. End with a short report of what you found or did, and of what you could not do."

// agent is what makes a text conversation work on a task. Such a conversation holds
// no thread and stores no words: only its activity and its tool calls show.
// Nothing in it changes once the work has begun.
type agent struct {
	Activity // as it began
	learner  auth.Learner
	depth    int
	// presence is that of the call or reply that the task goes back to. A plan has none.
	presence *presence
	inputs   []string // the activities whose results it needs
}

func (e *Engine) newAgent(learner auth.Learner, threadID, assistant, task string) *agent {
	learner.Delegated = true
	a := &agent{learner: learner, depth: 1, presence: new(presence),
		Activity: Activity{ID: store.NewID(), Assistant: assistant, Title: assistant, Task: task, Status: running, threadID: threadID}}
	if found, err := e.Assistant(learner, assistant); err == nil {
		a.Title = found.Title
	}
	return a
}

// sign makes a tool call the agent's.
func (a *agent) sign(caller *tools.Caller, window time.Duration) {
	caller.ThreadID, caller.Present, caller.Window = a.threadID, a.presence.wait, window
	caller.Origin = approval.Origin{ActivityID: a.ID, Requester: a.Title}
	if outside := a.learner.OutsideAgent; outside != "" {
		caller.Requester += " (" + outside + ")"
	}
}

// work runs an agent whose activity has been stored, until it ends or ctx does, and stores how it ended.
func (e *Engine) work(ctx context.Context, a *agent) Activity {
	c, err := e.startAgent(ctx, a)
	switch {
	case errors.Is(err, ErrClosing):
		return e.conclude(a, endShutdown, "The server is shutting down.")
	case ctx.Err() != nil && err != nil:
		return e.conclude(a, endHangUp, context.Cause(ctx).Error())
	case err != nil:
		e.Log.Warn("an agent could not start", "workspace", a.learner.Workspace, "assistant", a.Assistant, "error", err)
		return e.conclude(a, endFault, explain(err))
	}
	reason, message := e.supervise(ctx, c)
	c.post(func() { c.end(reason, message) })
	<-c.settled // not stored: a hang-up may be waiting, and the database away
	if c.ending.Reason != endAnswered {
		return e.conclude(a, c.ending.Reason, c.ending.Message)
	}
	<-c.stopped
	reason, message = c.answer()
	return e.conclude(a, reason, message)
}

func (e *Engine) startAgent(ctx context.Context, a *agent) (*conversation, error) {
	assistant, err := e.agentsAssistant(ctx, a)
	if err != nil {
		return nil, err
	}
	briefing, err := e.briefing(ctx, a)
	if err != nil {
		return nil, err
	}
	if err := e.Caps.CountRequest(ctx, a.learner); err != nil {
		return nil, err
	}
	c := e.newConversation(a.learner, assistant, "", "")
	c.agent, c.failover, c.connectAt, c.turn.begun = a, e.textOnly(), time.Now(), true
	for _, text := range append(briefing, a.Task) {
		c.transcript.tellLater(c.transcript.add(&entry{message: Message{ID: store.NewID(), Role: roleUser, Text: text}}))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing {
		return nil, ErrClosing
	}
	e.start(ctx, c)
	return c, nil
}

// agentsAssistant finds who does the work. A plan may be older than an admin's change, so its choice is checked again.
func (e *Engine) agentsAssistant(ctx context.Context, a *agent) (*Assistant, error) {
	if a.PlanID == "" {
		return e.Assistant(a.learner, a.Assistant)
	}
	owner, err := e.ThreadAssistant(ctx, a.learner, a.threadID)
	if err != nil || owner.Name == a.Assistant {
		return owner, err
	}
	return e.delegate(a.learner, owner.Name, a.Assistant)
}

// supervise waits until an agent has ended, or says why it must.
func (e *Engine) supervise(ctx context.Context, c *conversation) (EndReason, string) {
	stops := e.Bus.Subscribe(0, c.agent.ID)
	defer stops.Close()
	for tooLong := time.After(e.Limits.AgentTime); e.wanted(c.agent.ID); {
		select {
		case <-stops.Changed:
		case <-time.After(stopPoll):
		case <-tooLong:
			return endTooLong, fmt.Sprintf("The task reached its limit of %v.", e.Limits.AgentTime)
		case <-ctx.Done():
			return endHangUp, context.Cause(ctx).Error()
		case <-c.settled:
			return endAnswered, ""
		}
	}
	return endStopped, "The task was stopped."
}

// answer is how an agent that has run its course ended. Its loop is gone.
func (c *conversation) answer() (EndReason, string) {
	var last Message
	var steps []tools.Status
	for _, e := range c.transcript.entries {
		if e.step != nil {
			last, steps = Message{}, append(steps, e.step.Status)
		} else if e.message.Role != roleUser && e.message.Text != "" {
			last = e.message
		}
	}
	// The command assistant cannot give up, so its tools speak for it.
	obeyed := len(steps) > 0 && !slices.ContainsFunc(steps, func(s tools.Status) bool { return s != tools.Succeeded })
	if last.Role == roleNotice || c.assistant.CommandsOnly && !obeyed {
		return endFault, last.Text
	}
	return endAnswered, cmp.Or(last.Text, "It finished without a report.")
}

// conclude stores how an agent ended, and moves its plan on.
func (e *Engine) conclude(a *agent, reason EndReason, message string) Activity {
	ended := a.Activity
	ended.Status, ended.Result = stopped, tools.Shorten(message, int(e.Limits.ToolResultModel))
	goOn := true
	switch reason {
	case endAnswered:
		ended.Status = succeeded
	case endFault, endTooLong:
		ended.Status = failed
	case endStopped:
	default: // the server, or the learner's right to use it, is going away
		goOn = false
	}
	var plan Plan
	save := func(ctx context.Context, tx *store.Tx) error {
		// A stop that was stored first wins, so nothing follows from work that outran it.
		outrun, err := findActivities(ctx, tx, `id = $1 AND stop_asked`, a.ID)
		if err != nil {
			return err
		} else if len(outrun) > 0 {
			ended.Status = stopped
		}
		plan, err = e.saveActivity(ctx, tx, ended, func(p *Plan) error {
			if !goOn {
				return haltPlan(p)
			}
			return e.startReady(ctx, tx, a.learner, p)
		})
		return err
	}
	// Nobody else will end the activity while this node lives, so a passing fault of the database is waited out.
	for pause := time.Second; ; pause = min(2*pause, 4*time.Second) {
		err := e.DB.WriteFor(context.Background(), a.learner.Key(), save)
		if err == nil {
			break
		}
		if a.PlanID == "" && errors.Is(err, store.ErrAway) { // whoever delegated the task waits for it, even to hang up
			told := ended
			e.Node.Mend(a.learner.Key(), save)
			return told
		}
		e.disownIfInDoubt(err, plan.claimed...)
		if errors.Is(err, sql.ErrNoRows) || e.isClosing() { // the thread is gone, or the next start will do it
			return ended
		}
		e.Log.Error("an agent's outcome could not be stored", "activity", a.ID, "error", err)
		time.Sleep(pause)
	}
	if plan.Status == succeeded || plan.Status == failed {
		e.reportPlan(a.learner, plan)
	}
	return ended
}

func (e *Engine) isClosing() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.closing
}

// showWaiting stores whether the agent waits on a card.
func (c *conversation) showWaiting() {
	now := c.agent.Activity
	if c.cards.Open() {
		now.Status = waiting
	}
	c.record(write{change: func(ctx context.Context, tx *store.Tx) error {
		_, err := c.engine.saveActivity(ctx, tx, now, func(*Plan) error { return nil })
		return err
	}})
}
