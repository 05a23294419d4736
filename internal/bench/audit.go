package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // to fill the server's database
)

// fillAudit spreads $1 tool calls over the year before $2 (Unix milliseconds): 5,000
// learners, 50 connectors of 200 tools, mostly free and mostly succeeding.
const fillAudit = `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1),
	call AS (SELECT i, $2 - ($1 - i) * (31536000000 / $1) AS ms, i * 7919 % 5000 AS who, i * 104729 % 10007 % 10000 AS what, i * 31 % 997 AS luck FROM n)
INSERT INTO tool_calls (id, workspace, learner, email, assistant, thread_id, seq, scope, provider_call_id, model_name, connector, tool,
	arguments, permit, status, decision, outcome, result, created_at, updated_at)
SELECT printf('%08x-%04x-7000-8000-%012x', ms >> 16, ms & 65535, i), 'bench', 'u' || who, 'u' || who || '@school.example', 'bench', '', 0, 'bench', i, '',
	'c' || (what / 200), 't' || what, '{"to":"tutor@school.example","subject":"The essay that is due on Friday"}', 'free', 'succeeded',
	CASE WHEN luck < 700 THEN 'free' WHEN luck < 950 THEN 'approve' WHEN luck < 990 THEN 'deny' ELSE 'expired' END,
	CASE WHEN luck >= 950 THEN 'not_run' WHEN luck % 50 = 1 THEN 'failed' WHEN luck = 0 THEN 'unknown' ELSE 'succeeded' END,
	'The message was sent.', ms * 1000, ms * 1000 FROM call`

// auditTable times the audit log's routes on a large log.
func (b *benchCmd) auditTable(ctx context.Context, w io.Writer) (err error) {
	s, err := saysoAt(b.Sayso)(ctx, services{provider: "offline"})
	if err != nil {
		return err
	}
	defer func() { err = s.stop(err) }()
	now := time.Now()
	if err := s.fill(ctx, fillAudit, b.AuditRows, now.UnixMilli()); err != nil {
		return err
	}
	admin, err := s.admin()
	if err != nil {
		return err
	}

	const row = "| %-62v | %7v | %-13v |\n"
	fmt.Fprintf(w, "\nA page of an audit log of %d tool calls:\n\n", b.AuditRows)
	fmt.Fprintf(w, row, "Filter", "Entries", "p50/p95")
	fmt.Fprintf(w, row, "---", "---", "---")
	for _, query := range []string{
		"", "user=u77@school.example", "tool=t4321", "until=" + now.AddDate(0, -9, 0).UTC().Format(time.RFC3339), "connector=c7&decision=expired",
		"decision=free&outcome=unknown", "decision=deny&outcome=succeeded", "decision=free&outcome=not_run", "decision=grant&outcome=succeeded",
	} {
		var page struct{ Entries []struct{} }
		delays, err := repeatedly(func() error { return admin.Do(ctx, http.MethodGet, "/v1/admin/audit?"+query, nil, &page) })
		if err != nil {
			return err
		}
		fmt.Fprintf(w, row, query, len(page.Entries), spread(delays, 95))
	}
	return nil
}

// fill runs statements on the server's database, behind its back.
func (s *server) fill(ctx context.Context, statements string, args ...any) error {
	db, err := sql.Open("sqlite", filepath.Join(s.folder, "data", "sayso.db")+"?_pragma=cache_size(-1000000)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statements+"; PRAGMA wal_checkpoint(TRUNCATE)", args...)
	return errors.Join(err, db.Close())
}

// repeatedly times a request twenty times.
func repeatedly(request func() error) ([]time.Duration, error) {
	delays := make([]time.Duration, 20)
	for i := range delays {
		began := time.Now()
		if err := request(); err != nil {
			return nil, err
		}
		delays[i] = time.Since(began)
	}
	return delays, nil
}
