package privacy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	// noticePeriod is how often a node with conversations looks for erasures. They are announced in
	// the database, since a command has no other way to reach a server.
	noticePeriod = 2 * time.Second
	// noticeLife ends the notice of an erasure that was cut off.
	noticeLife = 5 * time.Minute
)

// Erase ends a user's conversations and membership, and deletes their data. It takes
// a few seconds, goes ahead even if ctx ends, and after a failure can be run again.
func (s *Service) Erase(ctx context.Context, admin auth.Learner, user string) error {
	held, err := s.holding(ctx, admin.Workspace, user)
	if err != nil {
		return err
	}
	if user == admin.ID {
		return fault.New(fault.Conflict, "you cannot erase yourself; ask another admin")
	}
	ctx = context.WithoutCancel(ctx)
	subject := auth.Learner{Workspace: admin.Workspace, ID: user}
	if err := s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return shutOut(ctx, tx, subject) }); err != nil {
		return err
	}
	if !s.NoServer {
		time.Sleep(noticePeriod + time.Second) // what a conversation stores as it ends must go too
	}
	tables, err := holders(ctx)
	if err != nil {
		return err
	}
	ids, err := s.aliases(ctx, tables, subject.Workspace, user)
	for i := 0; err == nil && i < len(ids); i++ {
		err = s.sweep(ctx, tables, auth.Learner{Workspace: subject.Workspace, ID: ids[i]})
	}
	if err != nil {
		return err
	}
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, id := range ids {
			if err := forget(ctx, tx, auth.Learner{Workspace: subject.Workspace, ID: id}, held.Email); err != nil {
				return err
			}
		}
		return audit.Record(ctx, tx, admin, "learner.erase", user, map[string]any{"records": held.Records})
	})
	if err != nil {
		return err
	}
	return s.DB.Scrub(ctx)
}

// shutOut ends the subject's membership and sessions, and gives the nodes notice.
func shutOut(ctx context.Context, tx *store.Tx, subject auth.Learner) error {
	if held, err := account(ctx, tx, subject.Workspace, subject.ID); err != nil {
		return err
	} else if held.Role.Administers() {
		return fault.New(fault.Conflict, "this user is an %s; remove them from the members, or make them a learner, first", held.Role)
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO erasures (workspace, subject, ends_at) VALUES ($1, $2, $3)
		ON CONFLICT (workspace, subject) DO UPDATE SET ends_at = $3`, subject.Workspace, subject.ID, store.Now().Add(noticeLife).UnixMicro())
	if err != nil {
		return err
	}
	return tx.ExecAll(ctx, []string{
		`INSERT INTO former_members (workspace, account) SELECT workspace, account FROM members WHERE workspace = $1 AND account = $2 ON CONFLICT DO NOTHING`,
		`DELETE FROM members WHERE workspace = $1 AND account = $2`,
	}, subject.Workspace, subject.ID)
}

// sweep deletes the subject's rows in batches. Their children go by cascade.
func (s *Service) sweep(ctx context.Context, tables []*holder, subject auth.Learner) (err error) {
	for i := 0; err == nil && i < len(tables); i++ {
		h, size := tables[i], batch
		if h.parent != nil || h.Name == "changes" {
			continue
		}
		if slices.ContainsFunc(tables, func(child *holder) bool { return child.parent == h }) {
			size /= 10
		}
		statement := fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`, h.Name, strings.Join(h.Key, ", "), h.theirs(), size)
		_, err = s.deleteAll(ctx, subject.Key(), statement, subject.Workspace, subject.ID)
	}
	return err
}

// forget takes the subject's address and personal doings out of the log of changes,
// which keeps under their id what they did to the workspace. Their account goes
// unless another workspace knows it, or it is an operator's.
func forget(ctx context.Context, tx *store.Tx, subject auth.Learner, email string) error {
	if email != "" {
		if _, err := tx.ExecContext(ctx, `UPDATE changes SET target = $2 WHERE workspace = $1 AND target = $3`, subject.Workspace, subject.ID, email); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM account_links WHERE workspace = $1 AND email = $2`, subject.Workspace, email); err != nil {
			return err
		}
	}
	return tx.ExecAll(ctx, []string{
		`DELETE FROM changes WHERE workspace = $1 AND actor = $2 AND (details LIKE '%"shared":false%' OR action = 'mcp_secret.create' OR action = 'mcp_secret.revoke')`,
		`UPDATE changes SET email = '' WHERE workspace = $1 AND actor = $2`,
		`DELETE FROM accounts WHERE id = $2 AND NOT operator AND NOT EXISTS (SELECT 1 FROM members WHERE account = $2)
			AND EXISTS (SELECT 1 FROM former_members WHERE workspace = $1 AND account = $2)
			AND NOT EXISTS (SELECT 1 FROM former_members WHERE workspace <> $1 AND account = $2)`,
		`DELETE FROM erasures WHERE workspace = $1 AND subject = $2`,
	}, subject.Workspace, subject.ID)
}

// heedNotices ends the conversations of those who are being erased.
func (s *Service) heedNotices(ctx context.Context) error {
	if !s.Busy() {
		return nil
	}
	subjects, err := store.All(ctx, s.DB, func(l *auth.Learner) []any { return []any{&l.Workspace, &l.ID} },
		`SELECT workspace, subject FROM erasures WHERE ends_at > $1`, store.Now().UnixMicro())
	for i := 0; err == nil && i < len(subjects); i++ {
		err = s.EndConversations(ctx, subjects[i].Workspace, func(l auth.Learner) bool { return l.Is(subjects[i].ID) }, "Your data is being erased.")
	}
	return err
}

// ErasedSince reports whether a learner is being erased, or has been since id was made.
// It belongs in each write that could bring back a row of theirs, however late it comes.
func ErasedSince(ctx context.Context, tx *store.Tx, learner auth.Learner, id string) (erased bool, err error) {
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM erasures WHERE workspace = $1 AND subject IN ($2, $5) AND ends_at > $4)
		OR EXISTS (SELECT 1 FROM changes WHERE workspace = $1 AND action = 'learner.erase' AND id > $3 AND target IN ($2, $5))`,
		learner.Workspace, learner.ID, id, store.Now().UnixMicro(), auth.Person(learner.ID)).Scan(&erased)
	return erased, err
}
