package sites

import (
	"context"
	"fmt"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	// renewalGrace is how long after its token expires a visitor can still come back to their threads.
	renewalGrace        = 30 * 24 * time.Hour
	visitorMessageBytes = 4 << 10
)

// Visit lets in an anonymous visitor. With their earlier token they stay the
// same visitor; if it is no longer any good, they become a new one.
func (s *Service) Visit(ctx context.Context, site Site, address, earlier string) (SiteToken, error) {
	caps := site.Anonymous
	if !caps.Enabled {
		return SiteToken{}, fault.New(fault.Forbidden, "the site does not let in anonymous visitors; it must sign its learners in")
	}
	visitor, _, err := s.verify(ctx, earlier, renewalGrace)
	if err != nil || visitor.Site != site.ID || visitor.Role != auth.RoleAnonymous {
		visitor = auth.Learner{ID: "visitor:" + site.ID + ":" + store.NewID(), Role: auth.RoleAnonymous}
		err = s.spend(ctx, site,
			allowance{s.Digest("address " + auth.Network(address)), caps.VisitorsPerAddress, time.Hour, "new visitors an hour from one address"},
			allowance{"visitors", caps.VisitorsPerHour, time.Hour, "new visitors an hour"})
	}
	if err != nil {
		return SiteToken{}, err
	}
	return s.issue(site, visitor, tokenLifetime)
}

func (s *Service) capVisitor(terms *auth.Terms, site Site, visitor string) {
	caps := site.Anonymous
	terms.Calls, terms.CallLength, terms.MessageBytes = caps.Calls, time.Duration(caps.CallSeconds)*time.Second, visitorMessageBytes
	terms.Charge = func(ctx context.Context) error {
		return s.spend(ctx, site,
			allowance{visitor, caps.MessagesPerVisitor, time.Hour, "messages an hour from one anonymous visitor"},
			allowance{"messages", caps.MessagesPerDay, 24 * time.Hour, "messages a day from anonymous visitors"})
	}
}

type allowance struct {
	name   string
	limit  int
	window time.Duration // from its first use
	what   string
}

// spend takes one from every allowance, or from none. A refusal stores nothing,
// so the site-wide caps also bound the number of counters.
func (s *Service) spend(ctx context.Context, site Site, allowances ...allowance) error {
	return s.db.WriteFor(ctx, "site counters", func(ctx context.Context, tx *store.Tx) error {
		now := store.Now()
		if _, err := tx.ExecContext(ctx, `DELETE FROM site_counters WHERE ends_at <= $1`, now.UnixMicro()); err != nil {
			return err
		}
		for _, a := range allowances {
			var used int
			var ends time.Time
			err := tx.QueryRowContext(ctx, `INSERT INTO site_counters (site, name, used, ends_at) VALUES ($1, $2, 1, $3)
				ON CONFLICT (site, name) DO UPDATE SET used = site_counters.used + 1 RETURNING used, ends_at`,
				site.ID, a.name, now.Add(a.window).UnixMicro()).Scan(&used, store.Time(&ends))
			if err != nil {
				return err
			}
			if used > a.limit {
				return &fault.Error{Kind: fault.Limit, RetryAfter: ends.Sub(now), Message: fmt.Sprintf("the site allows %d %s; try again later", a.limit, a.what)}
			}
		}
		return nil
	})
}
