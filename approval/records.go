package approval

import (
	"cmp"
	"context"
	"errors"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

const columns = `id, workspace, learner, thread_id, call_id, connector, tool, fingerprint, description, arguments, window_ms,
	created_at, expires_at, extensions_left, state, run, decision, reason, result, revision, activity_id, requester,
	kind, step_id, question, answer, each_time`

func fields(a *Approval) []any {
	return []any{&a.ID, &a.Learner.Workspace, &a.Learner.ID, &a.ThreadID, &a.CallID, &a.Connector, &a.Tool, &a.Fingerprint,
		&a.Description, &a.ArgumentsJSON, &a.WindowMS, store.Time(&a.CreatedAt), store.Time(&a.ExpiresAt), &a.ExtensionsLeft,
		&a.State, &a.Run, &a.Decision, &a.Reason, &a.Result, &a.Revision, &a.ActivityID, &a.Requester,
		&a.Kind, &a.StepID, store.JSON{Of: &a.Question}, store.JSON{Of: &a.Values}, &a.EachTime}
}

func find(ctx context.Context, q store.Querier, where string, args ...any) ([]Approval, error) {
	found, err := store.All(ctx, q, fields, `SELECT `+columns+` FROM approvals WHERE `+where, args...)
	for i := range found {
		found[i].derive()
	}
	return found, err
}

// findOwn is find among one learner's approvals; where's arguments start at $3.
func findOwn(ctx context.Context, q store.Querier, learner auth.Learner, where string, args ...any) ([]Approval, error) {
	return find(ctx, q, `workspace = $1 AND learner = $2 AND `+where, append([]any{learner.Workspace, learner.ID}, args...)...)
}

func load(ctx context.Context, q store.Querier, learner auth.Learner, id string) (Approval, error) {
	return store.First(findOwn(ctx, q, learner, `id = $3`, id))
}

// Get returns one of the learner's approvals, with its history.
func (s *Service) Get(ctx context.Context, learner auth.Learner, id string) (Approval, error) {
	a, err := load(ctx, s.db, learner, id)
	if err != nil {
		return a, err
	}
	a.History, err = store.All(ctx, s.db, func(e *Entry) []any { return []any{&e.Action, &e.Actor, &e.Late, store.Time(&e.At)} },
		`SELECT action, actor, late, at FROM approval_history WHERE approval_id = $1 ORDER BY id`, id)
	return a, err
}

// List returns the learner's approvals of one kind, or of "all", newest first. An empty state means any.
func (s *Service) List(ctx context.Context, learner auth.Learner, kind Kind, state State, page store.Page) ([]Approval, error) {
	const paged = `$5 IN (kind, 'all') AND id < $3 ORDER BY id DESC LIMIT $4`
	if state == "" {
		return findOwn(ctx, s.db, learner, paged, page.Cursor(), page.Limit, kind)
	}
	return findOwn(ctx, s.db, learner, `state = $6 AND `+paged, page.Cursor(), page.Limit, kind, state)
}

// PendingIn returns a whole workspace's open requests to run a tool, newest first.
func (s *Service) PendingIn(ctx context.Context, workspace string, page store.Page) ([]Approval, error) {
	return find(ctx, s.db, `workspace = $1 AND state = 'pending' AND kind = '' AND id < $2 ORDER BY id DESC LIMIT $3`, workspace, page.Cursor(), page.Limit)
}

// ChangedSince returns the next few of the learner's approvals to have changed after a revision.
func (s *Service) ChangedSince(ctx context.Context, learner auth.Learner, revision int64, limit int) ([]Approval, error) {
	return findOwn(ctx, s.db, learner, `revision > $3 ORDER BY revision LIMIT $4`, revision, limit)
}

// Current returns what a page that has just opened shows, the pending approvals
// and those of its thread, and the revision from which to follow changes.
func (s *Service) Current(ctx context.Context, learner auth.Learner, threadID string) ([]Approval, int64, error) {
	var revision int64
	err := s.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(revision), 0) FROM approval_revisions WHERE workspace = $1 AND learner = $2`,
		learner.Workspace, learner.ID).Scan(&revision)
	if err != nil {
		return nil, 0, err
	}
	// Whatever changes from here on is left for ChangedSince, so nothing comes twice.
	current, err := find(ctx, s.db, `revision <= $4 AND id IN (
		SELECT id FROM approvals WHERE workspace = $1 AND learner = $2 AND state = 'pending' UNION
		SELECT id FROM approvals WHERE thread_id = $3 AND $3 <> '' AND workspace = $1 AND learner = $2) ORDER BY revision`,
		learner.Workspace, learner.ID, threadID, revision)
	return current, revision, err
}

var errStale = errors.New("the approval changed during the transaction")

// save writes a, new or changed, and adds action to its history. It is a
// compare-and-set on the revision that a was read at.
func (s *Service) save(ctx context.Context, tx *store.Tx, a *Approval, action, actor string) error {
	readAt := a.Revision
	err := tx.QueryRowContext(ctx, `INSERT INTO approval_revisions (workspace, learner, revision) VALUES ($1, $2, 1)
		ON CONFLICT (workspace, learner) DO UPDATE SET revision = approval_revisions.revision + 1 RETURNING revision`,
		a.Learner.Workspace, a.Learner.ID).Scan(&a.Revision)
	if err != nil {
		return err
	}
	n, err := tx.Change(ctx, `INSERT INTO approvals (`+columns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
			$24, $25, $26, $27, $28)
		ON CONFLICT (id) DO UPDATE SET expires_at = $13, extensions_left = $14, state = $15, run = $16, decision = $17,
			reason = $18, result = $19, revision = $20, answer = $27 WHERE approvals.revision = $23`,
		a.ID, a.Learner.Workspace, a.Learner.ID, a.ThreadID, a.CallID, a.Connector, a.Tool, a.Fingerprint, a.Description,
		a.ArgumentsJSON, a.WindowMS, a.CreatedAt.UnixMicro(), a.ExpiresAt.UnixMicro(), a.ExtensionsLeft, a.State, a.Run,
		a.Decision, a.Reason, a.Result, a.Revision, a.ActivityID, a.Requester, readAt,
		a.Kind, a.StepID, store.JSON{Of: &a.Question}, store.JSON{Of: &a.Values}, a.EachTime)
	if err != nil || n != 1 {
		return cmp.Or(err, errStale)
	}
	id, topic := a.ID, Topic(a.Learner)
	tx.OnCommit(func() {
		s.bus.Wake(id)
		s.bus.Wake(topic)
	})
	return note(ctx, tx, a.ID, Entry{Action: action, Actor: actor})
}

// note adds to an approval's history. Late entries stop at a bound, since a
// client can send any number of them.
func note(ctx context.Context, tx *store.Tx, id string, e Entry) error {
	const mostEntries = 100
	_, err := tx.ExecContext(ctx, `INSERT INTO approval_history (approval_id, id, action, actor, late, at) SELECT $1, $2, $3, $4, $5, $6
		WHERE NOT $5 OR (SELECT COUNT(*) FROM approval_history WHERE approval_id = $1) < $7`,
		id, store.NewID(), e.Action, e.Actor, e.Late, store.Now().UnixMicro(), mostEntries)
	return err
}
