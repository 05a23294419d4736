package realtime

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Thread is a stored conversation. Voice and text share it.
type Thread struct {
	ID        string    `json:"id"`
	Assistant string    `json:"assistant"`
	Title     string    `json:"title" doc:"The learner's first words."`
	CreatedAt time.Time `json:"created_at"`

	seq int64
}

func (e *Engine) findThreads(ctx context.Context, learner auth.Learner, where string, args ...any) ([]Thread, error) {
	return store.All(ctx, e.DB, func(t *Thread) []any { return []any{&t.ID, &t.Assistant, &t.Title, store.Time(&t.CreatedAt), &t.seq} },
		`SELECT id, assistant, title, created_at, seq FROM threads WHERE workspace = $1 AND learner = $2 AND `+where,
		append([]any{learner.Workspace, learner.ID}, args...)...)
}

// Thread returns one of the learner's threads.
func (e *Engine) Thread(ctx context.Context, learner auth.Learner, id string) (Thread, error) {
	return store.First(e.findThreads(ctx, learner, `id = $3`, id))
}

// Threads lists the learner's threads, newest first.
func (e *Engine) Threads(ctx context.Context, learner auth.Learner, page store.Page) ([]Thread, error) {
	return e.findThreads(ctx, learner, `id < $3 ORDER BY id DESC LIMIT $4`, page.Cursor(), page.Limit)
}

// CreateThread starts an empty thread with an assistant.
func (e *Engine) CreateThread(ctx context.Context, learner auth.Learner, assistant string) (Thread, error) {
	return e.createThread(ctx, learner, assistant, store.NewID())
}

func (e *Engine) createThread(ctx context.Context, learner auth.Learner, assistant, id string) (Thread, error) {
	if _, err := e.Assistant(learner, assistant); err != nil {
		return Thread{}, err
	}
	if err := e.Caps.CountRequest(ctx, learner); err != nil {
		return Thread{}, err
	}
	t := Thread{ID: id, Assistant: assistant, CreatedAt: store.Now()}
	return t, e.DB.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO threads (id, workspace, learner, assistant, created_at) VALUES ($1, $2, $3, $4, $5)`,
			t.ID, learner.Workspace, learner.ID, t.Assistant, t.CreatedAt.UnixMicro())
		return err
	})
}

// saveMessage stores a message, or a later form of one, under the thread's next sequence number.
func (e *Engine) saveMessage(ctx context.Context, tx *store.Tx, threadID string, m Message) error {
	seq, err := e.nextSeq(ctx, tx, threadID)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO messages (thread_id, id, seq, role, text, interrupted, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (thread_id, id) DO UPDATE SET seq = $3, text = $5, interrupted = $6`,
		threadID, m.ID, seq, m.Role, m.Text, m.Interrupted, store.Now().UnixMicro())
	if err != nil || m.Role != roleUser {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE threads SET title = SUBSTR($2, 1, 80) WHERE id = $1 AND title = ''`,
		threadID, strings.Join(strings.Fields(m.Text), " "))
	return err
}

func (e *Engine) findMessages(ctx context.Context, where string, args ...any) ([]Message, error) {
	return store.All(ctx, e.DB, func(m *Message) []any {
		m.Final = true
		return []any{&m.ID, &m.seq, &m.Role, &m.Text, &m.Interrupted}
	}, `SELECT id, seq, role, text, interrupted FROM messages WHERE thread_id = $1 `+where, args...)
}

// Events returns up to limit of a thread's stored events after a sequence number,
// and whether more follow. Each message, step, activity and plan comes once, in its latest form.
func (e *Engine) Events(ctx context.Context, learner auth.Learner, threadID string, after int64, limit int) (events []Event, more bool, err error) {
	// The thread's own number bounds all the queries, so a change that lands between
	// them cannot be skipped.
	thread, err := e.Thread(ctx, learner, threadID)
	if err != nil || thread.seq <= after {
		return []Event{}, false, err
	}
	messages, err := e.findMessages(ctx, `AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4`, threadID, after, thread.seq, limit+1)
	if err != nil {
		return nil, false, err
	}
	upTo := thread.seq
	if len(messages) > limit { // nothing later fits
		upTo = messages[limit].seq
	}
	steps, err := e.Gate.StepsBetween(ctx, threadID, after, upTo, limit+1)
	if err != nil {
		return nil, false, err
	}
	// Most often the messages and steps account for every number.
	if int64(len(messages)+len(steps)) < upTo-after {
		if events, err = e.agentEvents(ctx, threadID, after, upTo, limit+1); err != nil {
			return nil, false, err
		}
	}
	events = append(make([]Event, 0, len(events)+len(messages)+len(steps)), events...)
	for _, m := range messages {
		events = append(events, messageEvent(m))
	}
	for _, s := range steps {
		events = append(events, stepEvent(s))
	}
	for i := range events {
		events[i].ThreadID = threadID
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events[:min(limit, len(events))], len(events) > limit, nil
}

// loadTranscript returns the newest part of a thread.
func (e *Engine) loadTranscript(ctx context.Context, threadID string) ([]*entry, error) {
	if threadID == "" {
		return nil, nil
	}
	messages, err := e.findMessages(ctx, `ORDER BY id DESC LIMIT $2`, threadID, transcriptLength)
	if err != nil {
		return nil, err
	}
	steps, err := e.Gate.LatestSteps(ctx, threadID, transcriptLength)
	if err == nil {
		err = e.addOutcomes(ctx, threadID, steps)
	}
	if err != nil {
		return nil, err
	}
	entries := make([]*entry, 0, len(messages)+len(steps))
	for _, m := range messages {
		entries = append(entries, &entry{message: m})
	}
	for _, s := range steps {
		entries = append(entries, &entry{step: &s})
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.id(), b.id()) })
	return entries[max(0, len(entries)-transcriptLength):], nil
}
