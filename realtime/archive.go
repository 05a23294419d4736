package realtime

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// TranscriptEntry is a message, tool call, activity or plan, as it is exported.
type TranscriptEntry struct {
	ID          string    `json:"id"`
	At          time.Time `json:"at"`
	Role        string    `json:"role"` // a message's, "tool", "activity" or "plan"
	Text        string    `json:"text,omitempty"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Connector   string    `json:"connector,omitempty"`
	Tool        string    `json:"tool,omitempty"`
	Arguments   string    `json:"arguments_json,omitempty"`
	Decision    string    `json:"decision,omitempty"`
	Outcome     string    `json:"outcome,omitempty"`
	Result      string    `json:"result,omitempty"`
	// Agent is the title of an activity's assistant, on the activity and on its tool calls.
	Agent string `json:"agent,omitempty"`
	// ActivityID is the activity that made a tool call or delegated a task.
	ActivityID string     `json:"activity_id,omitempty"`
	PlanID     string     `json:"plan_id,omitempty"`
	Steps      []PlanStep `json:"steps,omitempty"`
}

// Transcript yields all of a thread, oldest first. It reads a batch at a time,
// so a slow reader holds neither the thread in memory nor a database connection.
func (e *Engine) Transcript(ctx context.Context, thread Thread) iter.Seq2[TranscriptEntry, error] {
	const batch = 200
	return func(yield func(TranscriptEntry, error) bool) {
		for after := ""; ; {
			entries, err := store.All(ctx, e.DB, func(t *TranscriptEntry) []any {
				return []any{&t.ID, store.Time(&t.At), &t.Role, &t.Text, &t.Interrupted, &t.Connector, &t.Tool, &t.Arguments, &t.Decision, &t.Outcome, &t.Result,
					&t.Agent, &t.ActivityID, &t.PlanID, store.JSON{Of: &t.Steps}}
			}, `SELECT id, created_at, role, text, interrupted, '', '', '', '', '', '', '', '', '', 'null' FROM messages WHERE thread_id = $1 AND id > $2 AND text <> ''
				UNION ALL SELECT id, created_at, 'tool', '', FALSE, connector, tool, arguments, decision, outcome, result,
					COALESCE((SELECT title FROM activities WHERE activities.id = activity_id), ''), activity_id, '', 'null'
				FROM tool_calls WHERE thread_id = $1 AND id > $2
				UNION ALL SELECT id, created_at, 'activity', task, FALSE, '', '', '', '', status, result, title, parent_id, plan_id, 'null'
				FROM activities WHERE thread_id = $1 AND id > $2
				UNION ALL SELECT id, created_at, 'plan', title, FALSE, '', '', '', '', status, '', '', '', '', steps
				FROM plans WHERE thread_id = $1 AND id > $2 ORDER BY 1 LIMIT $3`, thread.ID, after, batch)
			if err != nil {
				yield(TranscriptEntry{}, err)
				return
			}
			for _, entry := range entries {
				if after = entry.ID; !yield(entry, nil) {
					return
				}
			}
			if len(entries) < batch {
				return
			}
		}
	}
}

// DeleteThread ends a thread's conversation, and removes its messages, activities, plans and grants.
// Its tool calls and approvals are the audit log's, and stay, as those of an unbound call do.
func (e *Engine) DeleteThread(ctx context.Context, learner auth.Learner, id string) error {
	if _, err := e.Thread(ctx, learner, id); err != nil {
		return err
	}
	if err := e.vacate(ctx, learner, id); err != nil {
		return err
	}
	if err := e.stopAgents(ctx, learner, id); err != nil {
		return err
	}
	err := e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		tx.OnCommit(func() { e.Bus.Wake(id) })
		if err := e.askToStop(ctx, tx, id, `TRUE`); err != nil { // another tab may have started a plan meanwhile
			return err
		}
		return tx.DeleteThread(ctx, id)
	})
	if err != nil {
		return err
	}
	return e.vacate(ctx, learner, id) // another tab may have begun one meanwhile
}

// vacate ends a thread's conversations, and waits until all that they did is
// stored, including the outcome of a tool that is still running.
func (e *Engine) vacate(ctx context.Context, learner auth.Learner, threadID string) error {
	ctx, cancel := context.WithTimeout(ctx, e.Limits.ToolRunTime+takeover)
	defer cancel()
	_, err := e.on.vacate.Everywhere(ctx, owned{learner.Key(), threadID}) // a tool outlasts its conversation's lease
	return err
}

func (e *Engine) vacateHere(ctx context.Context, thread owned) error {
	for _, c := range e.conversationsOf(thread.Learner) {
		if c.threadID != thread.ID {
			continue
		}
		c.post(func() { c.end(endHangUp, "The thread was deleted.") })
		if err := cmp.Or(await(ctx, c.stopped), await(ctx, c.stored)); err != nil {
			return err
		}
	}
	return nil
}
