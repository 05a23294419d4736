package caps

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// The daily counters, and their sums over some rows of cap_counters.
const (
	callMSCounter = "call_ms"
	tokenCounter  = "tokens"
	sumOfCallMS   = `CAST(COALESCE(SUM(CASE WHEN name = 'call_ms' THEN used END), 0) AS BIGINT)`
	sumOfTokens   = `CAST(COALESCE(SUM(CASE WHEN name = 'tokens' THEN used END), 0) AS BIGINT)` //nolint:gosec // a model's tokens
)

// holder is whom a counter belongs to.
type holder struct{ workspace, pool, learner string }

func learnerOf(l auth.Learner) holder      { return holder{workspace: l.Workspace, learner: l.ID} }
func siteOf(workspace, site string) holder { return holder{workspace: workspace, pool: "site:" + site} }
func visitorsOf(workspace, site string) holder {
	return holder{workspace: workspace, pool: "visitors:" + site}
}

// compare puts learners first, so that the rows that everyone shares are locked last and briefly.
func (h holder) compare(other holder) int {
	return cmp.Or(strings.Compare(other.learner, h.learner), strings.Compare(h.workspace, other.workspace), strings.Compare(h.pool, other.pool))
}

// add raises a counter. One that is new ends at ends.
func (h holder) add(ctx context.Context, tx *store.Tx, name string, n int64, ends time.Time) (used int64, _ time.Time, err error) {
	err = tx.QueryRowContext(ctx, `INSERT INTO cap_counters (workspace, pool, learner, name, used, ends_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (workspace, pool, learner, name) DO UPDATE SET used = cap_counters.used + excluded.used RETURNING used, ends_at`,
		h.workspace, h.pool, h.learner, name, n, ends.UnixMicro()).Scan(&used, store.Time(&ends))
	return used, ends, err
}

// dropEnded comes before any add, which would otherwise raise a counter whose window is over.
func dropEnded(ctx context.Context, tx *store.Tx, now time.Time) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM cap_counters WHERE ends_at <= $1`, now.UnixMicro())
	return err
}

// allowance is a cap on how often anonymous visitors may do something.
type allowance struct {
	holder
	name   string
	limit  int
	window time.Duration // from its first use
	what   string
}

// spend takes one from every allowance, or from none. A refusal stores nothing,
// so the site-wide caps also bound the number of counters.
func (s *Service) spend(ctx context.Context, allowances ...allowance) error {
	return s.db.WriteFor(ctx, "visitor counters", func(ctx context.Context, tx *store.Tx) error {
		now := store.Now()
		if err := dropEnded(ctx, tx, now); err != nil {
			return err
		}
		for _, a := range allowances {
			used, ends, err := a.add(ctx, tx, a.name, 1, now.Add(a.window))
			if err != nil {
				return err
			}
			if used > int64(a.limit) {
				return &fault.Error{Kind: fault.Limit, Cap: "visitors", RetryAfter: ends.Sub(now),
					Message: fmt.Sprintf("the site allows %d %s; try again after %s", a.limit, a.what, ends.Add(time.Minute-1).Format("15:04 MST"))}
			}
		}
		return nil
	})
}

// AdmitVisitor counts a new anonymous visitor. network stands for their address, and is stored.
func (s *Service) AdmitVisitor(ctx context.Context, workspace, site, network string, caps config.AnonymousCaps) error {
	all := visitorsOf(workspace, site)
	return s.spend(ctx,
		allowance{all, network, caps.VisitorsPerAddress, time.Hour, "new visitors an hour from one address"},
		allowance{all, "visitors", caps.VisitorsPerHour, time.Hour, "new visitors an hour"})
}

// CountRequest counts an anonymous visitor's message, call or new thread. Other learners' are free.
func (s *Service) CountRequest(ctx context.Context, learner auth.Learner) error {
	caps := learner.Terms.Anonymous()
	if caps == nil {
		return nil
	}
	all := visitorsOf(learner.Workspace, learner.Site)
	return s.spend(ctx,
		allowance{holder{all.workspace, all.pool, learner.ID}, "messages", caps.MessagesPerVisitor, time.Hour, "messages an hour from one anonymous visitor"},
		allowance{all, "messages", caps.MessagesPerDay, day, "messages a day from anonymous visitors"})
}

// CheckTokens refuses work for a learner who has no tokens left today.
func (s *Service) CheckTokens(ctx context.Context, learner auth.Learner) error {
	st, err := s.reader().standing(ctx, learner)
	if err != nil {
		return err
	}
	if reached := st.over(time.Now(), amount{}, false); reached != nil {
		return reached
	}
	return nil
}
