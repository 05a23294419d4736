package privacy

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// batch is how many rows one transaction deletes: a few milliseconds of a call's wait.
const batch = 100

// Run heeds erasures and applies the retention periods until ctx ends. Every node
// runs it, and two that meet only share the work.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	repeat := func(first, period time.Duration, work func(context.Context) error) {
		for wait := first; wake.After(ctx, wait); wait = period {
			if err := work(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrAway) {
				s.Log.Error("could not delete what is due", "error", err)
			}
		}
	}
	loops.Go(func() { repeat(noticePeriod, noticePeriod, s.heedNotices) })
	// The first minute lets an operator who mistyped a period stop the server.
	loops.Go(func() { repeat(time.Minute, time.Hour, s.Expire) })
	loops.Wait()
}

// Expire deletes all that has outlived its period.
func (s *Service) Expire(ctx context.Context) error {
	// An id begins with its time, so $1 keeps each search to the start of the primary key.
	for _, rule := range []struct {
		records, statement string
		period             config.Days
	}{
		{"grants", `DELETE FROM grants WHERE id IN (SELECT id FROM grants WHERE id < $1 ORDER BY id LIMIT $2)`, s.Retention.Audit},
		{"approvals", `DELETE FROM approvals WHERE id IN (SELECT id FROM approvals
			WHERE id < $1 AND state <> 'pending' AND run <> 'running' ORDER BY id LIMIT $2)`, s.Retention.Audit},
		{"tool calls", `DELETE FROM tool_calls WHERE id IN (SELECT id FROM tool_calls
			WHERE id < $1 AND status NOT IN ('waiting', 'running') ORDER BY id LIMIT $2)`, s.Retention.Audit},
		{"changes", `DELETE FROM changes WHERE id IN (SELECT id FROM changes WHERE id < $1 ORDER BY id LIMIT $2)`, s.Retention.Audit},
		{"usage", `DELETE FROM usage WHERE id IN (SELECT id FROM usage WHERE id < $1 ORDER BY id LIMIT $2)`, s.Retention.Usage},
		{"timelines", `DELETE FROM timelines WHERE id IN (SELECT id FROM timelines WHERE id < $1 ORDER BY id LIMIT $2)`, s.Retention.Timelines},
	} {
		if rule.period == 0 {
			continue
		}
		n, err := s.deleteAll(ctx, "retention", rule.statement, cutoff(rule.period), batch)
		if s.report(rule.records, n); err != nil {
			return err
		}
	}
	if s.Retention.Threads == 0 {
		return nil
	}
	n, err := s.expireThreads(ctx, cutoff(s.Retention.Threads))
	s.report("threads", n)
	return err
}

// cutoff is an id that sorts after those of all that is older than period.
func cutoff(period config.Days) string { return store.FirstID(time.Now().Add(-period.Duration())) }

func (s *Service) report(records string, n int64) {
	if n > 0 {
		s.Log.Info("deleted what outlived its retention period", "records", records, "count", n)
	}
}

// deleteAll repeats a statement until it deletes nothing.
func (s *Service) deleteAll(ctx context.Context, key, statement string, args ...any) (total int64, _ error) {
	for n := int64(1); n > 0; total += n {
		err := s.gently(ctx, key, func(ctx context.Context, tx *store.Tx) (err error) {
			n, err = tx.Change(ctx, statement, args...)
			return err
		})
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// gently writes, then rests for as long, so that calls keep at least half of the database.
func (s *Service) gently(ctx context.Context, key string, change func(context.Context, *store.Tx) error) error {
	began := time.Now()
	if err := s.DB.WriteFor(ctx, key, change); err != nil {
		return err
	}
	wake.After(ctx, time.Since(began))
	return ctx.Err()
}

// idleThreads have had no message, tool call or activity since id $1, and no call is on them at time $2.
const idleThreads = `FROM threads t WHERE t.id < $1
	AND NOT EXISTS (SELECT 1 FROM messages WHERE thread_id = t.id AND id >= $1)
	AND NOT EXISTS (SELECT 1 FROM tool_calls WHERE thread_id = t.id AND id >= $1)
	AND NOT EXISTS (SELECT 1 FROM activities WHERE thread_id = t.id AND id >= $1)
	AND NOT EXISTS (SELECT 1 FROM call_slots WHERE thread_id = t.id AND expires_at > $2)`

func (s *Service) expireThreads(ctx context.Context, before string) (total int64, _ error) {
	type thread struct {
		id      string
		learner auth.Learner
	}
	for after := ""; ; {
		due, err := store.All(ctx, s.DB, func(t *thread) []any { return []any{&t.id, &t.learner.Workspace, &t.learner.ID} },
			`SELECT id, workspace, learner `+idleThreads+` AND t.id > $3 ORDER BY t.id LIMIT $4`, before, store.Now().UnixMicro(), after, batch)
		if err != nil || len(due) == 0 {
			return total, err
		}
		for _, t := range due {
			after = t.id
			err := s.gently(ctx, t.learner.Key(), func(ctx context.Context, tx *store.Tx) error {
				// Its learner may have come back to it meanwhile.
				if still, err := store.Texts(ctx, tx, `SELECT id `+idleThreads+` AND t.id = $3`, before, store.Now().UnixMicro(), t.id); len(still) == 0 {
					return err
				}
				tx.OnCommit(func() { total++ })
				return tx.DeleteThread(ctx, t.id)
			})
			if err != nil {
				return total, err
			}
		}
	}
}
