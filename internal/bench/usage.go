package main

import (
	"context"
	"io"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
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
func (b *benchCmd) usageTable(ctx context.Context, w io.Writer) error {
	title := "A year's usage of 20 assistants on 5 providers, " + timings
	return compare(w, title, "conversations", []int{b.UsageRows / 10, b.UsageRows}, func(rows int, report reporter) error {
		return b.serving(ctx, services{provider: "offline"}, func(s *server, admin *client.Client) error {
			if err := s.fillTable(ctx, "usage", fillUsage, rows, time.Now().UnixMilli()); err != nil {
				return err
			}
			return s.timeEach(report,
				download(ctx, "30 days", admin, "/v1/admin/usage?days=30"),
				download(ctx, "366 days", admin, "/v1/admin/usage?days=366"),
				download(ctx, "Caps", admin, "/v1/admin/caps"))
		})
	})
}
