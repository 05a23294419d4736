package sites

import (
	"context"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// renewalGrace is how long after its token expires a visitor can still come back to their threads.
const renewalGrace = 30 * 24 * time.Hour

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
		err = s.engine.Caps.AdmitVisitor(ctx, site.Workspace, site.ID, s.Digest("address "+auth.Network(address)), caps)
	}
	if err != nil {
		return SiteToken{}, err
	}
	return s.issue(site, tokenClaims{Learner: visitor}, tokenLifetime)
}
