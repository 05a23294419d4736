package caps

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/store"
)

// posting is an entry on its way to the database.
type posting struct {
	entry
	meter *Meter
	line  *line
	// erased keeps it out of the rows that name its learner.
	erased bool
}

// markErased is needed since a meter stays open for as long as a tool runs, which can be well past an erasure.
func markErased(ctx context.Context, tx *store.Tx, postings []posting, _ time.Time) (err error) {
	for i := 0; err == nil && i < len(postings); i++ {
		p := &postings[i]
		p.erased, err = privacy.ErasedSince(ctx, tx, p.meter.learner, p.meter.opened)
	}
	return err
}

// postCounters, like postDays, takes rows in one order, so that two nodes cannot deadlock.
func (s *Service) postCounters(ctx context.Context, tx *store.Tx, postings []posting, now time.Time) error {
	sums := map[holder]amount{}
	for _, p := range postings {
		for _, scope := range (policy{Config: &s.config}).scopes(p.meter.learner) {
			if !p.erased || scope.learner == "" {
				sums[scope.holder] = sums[scope.holder].plus(p.amount())
			}
		}
	}
	err := dropEnded(ctx, tx, now)
	for _, h := range slices.SortedFunc(maps.Keys(sums), holder.compare) {
		if n := sums[h].callMS; n > 0 && err == nil {
			_, _, err = h.add(ctx, tx, callMSCounter, n, midnight(now))
		}
		if n := sums[h].tokens; n > 0 && err == nil {
			_, _, err = h.add(ctx, tx, tokenCounter, n, midnight(now))
		}
	}
	return err
}

func postLines(ctx context.Context, tx *store.Tx, postings []posting, now time.Time) error {
	for _, p := range postings {
		if p.erased {
			continue
		}
		m := p.meter
		_, err := tx.ExecContext(ctx, `INSERT INTO usage (id, workspace, learner, assistant, provider, input_tokens, output_tokens, audio_ms, call_ms,
			started_at, ended_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO UPDATE SET
			input_tokens = usage.input_tokens + $6, output_tokens = usage.output_tokens + $7,
			audio_ms = usage.audio_ms + $8, call_ms = usage.call_ms + $9, ended_at = $11`,
			p.line.id, m.learner.Workspace, m.learner.ID, m.assistant, p.line.provider, p.input, p.output, p.audioMS, p.callMS, p.line.startedAt.UnixMicro(), now.UnixMicro())
		if err != nil {
			return err
		}
	}
	return nil
}

func postDays(ctx context.Context, tx *store.Tx, postings []posting, now time.Time) error {
	type group struct{ workspace, assistant, provider string }
	sums := map[group]entry{}
	for _, p := range postings {
		g := group{p.meter.learner.Workspace, p.meter.assistant, p.line.provider}
		sum := sums[g]
		sum.add(p.entry)
		sums[g] = sum
	}
	for _, g := range slices.SortedFunc(maps.Keys(sums), func(a, b group) int {
		return cmp.Or(strings.Compare(a.workspace, b.workspace), strings.Compare(a.assistant, b.assistant), strings.Compare(a.provider, b.provider))
	}) {
		e := sums[g]
		_, err := tx.ExecContext(ctx, `INSERT INTO usage_days (workspace, day, assistant, provider, call_ms, input_tokens, output_tokens, begun, joined)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (workspace, day, assistant, provider) DO UPDATE SET
			call_ms = usage_days.call_ms + $5, input_tokens = usage_days.input_tokens + $6, output_tokens = usage_days.output_tokens + $7,
			begun = usage_days.begun + $8, joined = usage_days.joined + $9`,
			g.workspace, dayNumber(now), g.assistant, g.provider, e.callMS, e.input, e.output, e.begun, e.joined)
		if err != nil {
			return err
		}
	}
	return nil
}
