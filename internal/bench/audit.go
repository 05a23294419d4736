package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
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
func (b *benchCmd) auditTable(ctx context.Context, w io.Writer) error {
	title := "A page of the audit log, " + timings + ". An export is timed once, as the time; its CPU; and peak MiB"
	return compare(w, title, "tool calls", []int{b.AuditRows / 10, b.AuditRows}, func(rows int, report reporter) error {
		return b.serving(ctx, services{provider: "offline"}, func(s *server, admin *client.Client) error {
			now := time.Now()
			if err := s.fillTable(ctx, "tool_calls", fillAudit, rows, now.UnixMilli()); err != nil {
				return err
			}
			page := func(name, query string) probe { return download(ctx, name, admin, "/v1/admin/audit?"+query) }
			probes := []probe{page("The newest", ""), page("Nine months ago", "until="+now.AddDate(0, -9, 0).UTC().Format(time.RFC3339))}
			for _, query := range []string{
				"user=u77@school.example", "tool=t4321", "connector=c7&decision=expired", "user=u77&outcome=failed",
				"decision=free&outcome=unknown", "decision=deny&outcome=succeeded", "decision=free&outcome=not_run", "decision=grant&outcome=succeeded",
			} {
				probes = append(probes, page(query, query))
			}
			if err := s.timeEach(report, probes...); err != nil {
				return err
			}
			for _, query := range []string{"format=csv", "format=jsonl", "format=csv&decision=approve&outcome=succeeded"} {
				var lines lineCount
				began, before := time.Now(), s.ownCPU()
				if err := save(ctx, &lines, admin, "/v1/admin/audit/export?"+query); err != nil {
					return err
				}
				report("Export: "+query, fmt.Sprintf("%s (%d lines)", cost(time.Since(began), s.ownCPU()-before, peakMiB(s.process.Process.Pid)), lines))
			}
			return nil
		})
	})
}

// lineCount counts the lines written to it.
type lineCount int

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
