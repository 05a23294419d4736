package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// fillUsage spreads $1 conversations over the year before $2 (Unix milliseconds): 5,000
// learners, 20 assistants and 5 providers. Every learner has also been active today.
const fillUsage = `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1),
	one AS (SELECT i, ($2 - ($1 - i) * (31536000000 / $1)) * 1000 AS at FROM n)
INSERT INTO usage (id, workspace, learner, assistant, provider, input_tokens, output_tokens, audio_ms, call_ms, started_at, ended_at)
SELECT printf('%012x', i), 'bench', 'u' || (i * 7919 % 5000), 'a' || (i % 20), 'p' || (i / 20 % 5), 4000, 500, 0, 90000, at, at FROM one;
INSERT INTO usage_days SELECT workspace, started_at / 86400000000, assistant, provider, SUM(call_ms), SUM(input_tokens), SUM(output_tokens), COUNT(*), COUNT(*)
FROM usage GROUP BY 1, 2, 3, 4;
INSERT INTO cap_counters SELECT DISTINCT workspace, '', learner, 'tokens', 4500, 1 << 62 FROM usage`

// usageTable times the routes of the console's usage screen.
func (b *benchCmd) usageTable(ctx context.Context, w io.Writer) (err error) {
	s, err := saysoAt(b.Sayso)(ctx, services{provider: "offline"})
	if err != nil {
		return err
	}
	defer func() { err = s.stop(err) }()
	if err := s.fill(ctx, fillUsage, b.UsageRows, time.Now().UnixMilli()); err != nil {
		return err
	}
	admin, err := s.admin()
	if err != nil {
		return err
	}
	const row = "| %-26v | %5v | %-15v |\n"
	fmt.Fprintf(w, "\nUsage and caps after %d conversations in a year:\n\n", b.UsageRows)
	fmt.Fprintf(w, row, "Route", "Rows", "p50/p95")
	fmt.Fprintf(w, row, "---", "---", "---")
	for _, path := range []string{"/v1/admin/usage?days=30", "/v1/admin/usage?days=90", "/v1/admin/usage?days=366", "/v1/admin/caps"} {
		var report struct{ Workspace, Assistants, Providers []struct{} }
		delays, err := repeatedly(func() error { return admin.Do(ctx, http.MethodGet, path, nil, &report) })
		if err != nil {
			return err
		}
		fmt.Fprintf(w, row, path, len(report.Workspace)+len(report.Assistants)+len(report.Providers), spread(delays, 95))
	}
	return nil
}
