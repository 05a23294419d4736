package approval

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Grant is "Approve for this conversation".
type Grant struct {
	ID string `json:"id"`
	Subject
	CreatedAt time.Time `json:"created_at"`
}

func addGrant(ctx context.Context, tx *store.Tx, a *Approval) error {
	if a.EachTime {
		return ErrEachTime
	} else if !a.CanGrant {
		return ErrNoThread
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO grants (id, workspace, learner, thread_id, connector, tool, fingerprint, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (workspace, learner, thread_id, connector, tool) DO UPDATE SET id = $1, fingerprint = $7, created_at = $8`,
		a.ID, a.Learner.Workspace, a.Learner.ID, a.ThreadID, a.Connector, a.Tool, a.Fingerprint, store.Now().UnixMicro())
	return err
}

// Grants returns the learner's grants in a thread. Those for which stale is
// true are ended for good, so changing a tool back does not revive them.
func (s *Service) Grants(ctx context.Context, learner auth.Learner, threadID string, stale func(Grant) bool) ([]Grant, error) {
	all, err := store.All(ctx, s.db, func(g *Grant) []any {
		return []any{&g.ID, &g.ThreadID, &g.Connector, &g.Tool, &g.Fingerprint, store.Time(&g.CreatedAt)}
	}, `SELECT id, thread_id, connector, tool, fingerprint, created_at FROM grants
		WHERE workspace = $1 AND learner = $2 AND thread_id = $3 ORDER BY id DESC`, learner.Workspace, learner.ID, threadID)
	if err != nil {
		return nil, err
	}
	live := all[:0]
	for _, grant := range all {
		if !stale(grant) {
			live = append(live, grant)
		} else if err := s.Revoke(ctx, learner, grant.ID); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return live, nil
}

// Granted returns the id of the grant that covers subject, or "".
func (s *Service) Granted(ctx context.Context, subject Subject) (string, error) {
	sameTool := func(g Grant) bool { return g.Connector == subject.Connector && g.Tool == subject.Tool }
	grants, err := s.Grants(ctx, subject.Learner, subject.ThreadID, func(g Grant) bool {
		return sameTool(g) && g.Fingerprint != subject.Fingerprint
	})
	for _, grant := range grants {
		if sameTool(grant) {
			return grant.ID, nil
		}
	}
	return "", err
}

// Revoke ends one of the learner's grants.
func (s *Service) Revoke(ctx context.Context, learner auth.Learner, id string) error {
	return s.db.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		_, err := store.First(store.Texts(ctx, tx,
			`DELETE FROM grants WHERE workspace = $1 AND learner = $2 AND id = $3 RETURNING id`, learner.Workspace, learner.ID, id))
		if err != nil {
			return err
		}
		return note(ctx, tx, id, Entry{Action: "grant_ended"})
	})
}

// CountGrants counts everyone's grants for a connector's tools.
func CountGrants(ctx context.Context, db *store.DB, workspace, connector string) (n int, err error) {
	err = db.QueryRowContext(ctx, `SELECT COUNT(*) FROM grants WHERE workspace = $1 AND connector = $2`, workspace, connector).Scan(&n)
	return n, err
}

// EndGrants ends everyone's grants for a connector's tools.
func EndGrants(ctx context.Context, tx *store.Tx, workspace, connector string) error {
	ids, err := store.Texts(ctx, tx,
		`DELETE FROM grants WHERE workspace = $1 AND connector = $2 RETURNING id`, workspace, connector)
	for _, id := range ids {
		if err == nil {
			err = note(ctx, tx, id, Entry{Action: "grant_ended"})
		}
	}
	return err
}
