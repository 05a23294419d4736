package sites

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	tokenPrefix     = "site_"
	tokenLifetime   = time.Hour
	previewLifetime = 15 * time.Minute
)

// SiteToken is a bearer token for a site's learner.
type SiteToken struct {
	Token     string       `json:"token"`
	ExpiresAt time.Time    `json:"expires_at"`
	ExpiresIn int          `json:"expires_in" doc:"Seconds from now, for a device whose clock is wrong."`
	Learner   auth.Learner `json:"learner"`
}

type tokenClaims struct {
	jwt.RegisteredClaims
	auth.Learner
	Epoch string `json:"epoch"`
	// Member is the account whose preview it is. The token lasts only while they are an admin.
	Member string `json:"member,omitempty"`
}

// Key derives a key that only this server has, one for each purpose.
func (s *Service) Key(purpose string) []byte {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Digest is Key as text.
func (s *Service) Digest(text string) string {
	return base64.RawURLEncoding.EncodeToString(s.Key(text))
}

// Sign makes a JWT that only Read, with the same purpose, accepts.
func (s *Service) Sign(purpose string, claims jwt.Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(s.Key(purpose))
}

// Read checks what Sign made, up to grace after it expires.
func (s *Service) Read(purpose, signed string, claims jwt.Claims, grace time.Duration) error {
	_, err := jwt.ParseWithClaims(signed, claims, func(*jwt.Token) (any, error) { return s.Key(purpose), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithLeeway(grace))
	return err
}

// Person is what a site says of its learner.
type Person struct{ Subject, Name, Email, Course string }

// Issue signs in a site's learner. The user id holds the site's, which has no
// colon, so that no subject can make it a member's or another site's.
func (s *Service) Issue(site Site, person Person, ttl time.Duration) (SiteToken, error) {
	const longest = 200
	learner := auth.Learner{ID: "site:" + site.ID + ":" + person.Subject, Role: auth.RoleLearner,
		Name: oneLine(person.Name, longest), Course: oneLine(person.Course, longest)}
	if site.TrustEmail {
		learner.Email = oneLine(person.Email, 254)
	}
	return s.issue(site, tokenClaims{Learner: learner}, ttl)
}

func (s *Service) issue(site Site, c tokenClaims, ttl time.Duration) (SiteToken, error) {
	c.Workspace, c.Site, c.Epoch, c.ExpiresAt = site.Workspace, site.ID, site.epoch, jwt.NewNumericDate(time.Now().Add(ttl))
	signed, err := s.Sign("bearer", c)
	return SiteToken{Token: tokenPrefix + signed, ExpiresAt: c.ExpiresAt.UTC(), ExpiresIn: int(ttl.Seconds()), Learner: c.Learner}, err
}

// Preview lets an admin try a site as a learner who is nobody else.
func (s *Service) Preview(ctx context.Context, admin auth.Learner, id string) (SiteToken, error) {
	site, err := Get(ctx, s.db, admin.Workspace, Partner, id)
	if err != nil {
		return SiteToken{}, err
	}
	if !site.Enabled {
		return SiteToken{}, fault.New(fault.Conflict, "switch the site on to preview it")
	}
	c := tokenClaims{Learner: auth.Learner{ID: auth.PreviewID(id, admin.ID), Role: auth.RoleLearner, Name: admin.Name, Email: admin.Email}}
	if !admin.Script {
		c.Member = admin.ID
	}
	return s.issue(site, c, previewLifetime)
}

func (s *Service) stillAdmin(ctx context.Context, workspace, account string) error {
	roles, err := store.Texts(ctx, s.db, `SELECT role FROM members WHERE workspace = $1 AND account = $2`, workspace, account)
	if err == nil && (len(roles) == 0 || !auth.Role(roles[0]).Administers()) {
		return refuse("the preview is that of someone who is no longer an admin")
	}
	return err
}

// Verifier checks sites' tokens, and leaves the others to next.
func (s *Service) Verifier(next auth.Verifier) auth.Verifier {
	return func(ctx context.Context, token string) (auth.Learner, time.Time, error) {
		if !strings.HasPrefix(token, tokenPrefix) {
			return next(ctx, token)
		}
		return s.verify(ctx, token, 0)
	}
}

func (s *Service) verify(ctx context.Context, token string, grace time.Duration) (learner auth.Learner, expires time.Time, _ error) {
	var c tokenClaims
	if err := s.Read("bearer", strings.TrimPrefix(token, tokenPrefix), &c, grace); errors.Is(err, jwt.ErrTokenExpired) {
		return learner, expires, refuse("the token has expired")
	} else if err != nil {
		return learner, expires, refuse("the token was not issued by this server")
	}
	site, err := store.First(query(ctx, s.db, `id = $1`, c.Site))
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = refuse("the token's site has been deleted")
	case err != nil:
	case !site.Enabled:
		err = refuse("the token's %s is switched off", site.Kind.noun())
	case site.epoch != c.Epoch:
		err = refuse("the token was revoked when its %s was changed", site.Kind.noun())
	case c.Role == auth.RoleAnonymous && !site.Anonymous.Enabled:
		err = refuse("the site no longer lets in anonymous visitors")
	case c.Member != "":
		err = s.stillAdmin(ctx, c.Workspace, c.Member)
	}
	if err != nil {
		return learner, expires, err
	}
	if c.Terms = (&auth.Terms{Assistants: site.Assistants}); c.Role == auth.RoleAnonymous {
		c.Terms.Visitor = &site.Anonymous
	}
	if !site.TrustEmail {
		c.Email = ""
	}
	return c.Learner, c.ExpiresAt.Time, nil
}

func refuse(format string, args ...any) error { return fault.New(fault.Unauthorized, format, args...) }
