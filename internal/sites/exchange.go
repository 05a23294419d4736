package sites

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

const (
	longestJWT = 10 * time.Minute
	// ClockSkew is how far another server's clock may be from ours.
	ClockSkew = time.Minute
)

var publicKeyAlgorithms = []string{"RS256", "PS256", "ES256", "ES384", "EdDSA"}

// Active returns a site that is switched on.
func (s *Service) Active(ctx context.Context, kind Kind, id string) (Site, error) {
	site, err := s.Find(ctx, kind, id)
	if err == nil && !site.Enabled {
		err = fault.New(fault.Forbidden, "the %s is switched off", kind.noun())
	}
	return site, err
}

// Exchange turns the JWT that a partner signed into a bearer token.
func (s *Service) Exchange(ctx context.Context, site Site, signed string) (SiteToken, error) {
	if signed = pasted.Trim(signed); strings.HasPrefix(signed, tokenPrefix) {
		return s.echo(ctx, site, signed)
	}
	claims := jwt.MapClaims{}
	unverified, _, err := jwt.NewParser(jwt.WithJSONNumber()).ParseUnverified(signed, claims)
	if errors.Is(err, jwt.ErrTokenMalformed) {
		return SiteToken{}, refuse("the token is not a JWT; the site must send the JWT alone, not a page or JSON around it")
	}
	// A token for another site also has the wrong signature, but this is the better clue.
	if audience, _ := claims.GetAudience(); !slices.Contains(audience, site.ID) {
		return SiteToken{}, refuse("the token is not for this site: its aud claim must be %q", site.ID)
	}
	algorithms := []string{"HS256"}
	if site.JWKSURL != "" {
		algorithms = publicKeyAlgorithms
	}
	if err := s.Authenticate(ctx, site, unverified, algorithms, claims); err != nil {
		return SiteToken{}, err
	}
	if expires, _ := claims.GetExpirationTime(); time.Until(expires.Time) > longestJWT+ClockSkew {
		return SiteToken{}, refuse("the token lives too long: its exp claim, in seconds, may be at most %v minutes ahead", longestJWT.Minutes())
	}
	text := func(name string) string {
		switch value := claims[name].(type) {
		case string, json.Number: // many sites number their users
			return fmt.Sprint(value)
		}
		return ""
	}
	if !ValidSubject(text("sub")) {
		return SiteToken{}, refuse("the token's sub claim must be the learner's id: up to 255 bytes on one line")
	}
	return s.Issue(site, Person{Subject: text("sub"), Name: text("name"), Email: text("email"), Course: text("course")}, tokenLifetime)
}

// echo takes a preview token in place of a JWT. It comes back no younger.
func (s *Service) echo(ctx context.Context, site Site, token string) (SiteToken, error) {
	learner, expires, err := s.verify(ctx, token, 0)
	if err == nil && learner.Site != site.ID {
		return SiteToken{}, refuse("the token is not for this site")
	}
	return SiteToken{Token: token, ExpiresAt: expires.UTC(), ExpiresIn: int(time.Until(expires).Seconds()), Learner: learner}, err
}

// Authenticate checks a parsed JWT's algorithm, signature and times, and fills in its claims.
func (s *Service) Authenticate(ctx context.Context, site Site, token *jwt.Token, algorithms []string, claims jwt.Claims) error {
	if algorithm, _ := token.Header["alg"].(string); !slices.Contains(algorithms, algorithm) {
		return refuse("the token's algorithm is %.20q, and must be %s", algorithm, strings.Join(algorithms, " or "))
	}
	if _, critical := token.Header["crit"]; critical {
		return refuse("the token's header asks for an extension (crit), and none is supported")
	}
	keys, err := s.keysFor(ctx, site, token)
	if err != nil {
		return err
	}
	_, err = jwt.ParseWithClaims(token.Raw, claims, func(*jwt.Token) (any, error) { return keys, nil }, jwt.WithJSONNumber(),
		jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithLeeway(ClockSkew))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return refuse("the token's signature is wrong: it was not made with this %s's key", site.Kind.noun())
	case errors.Is(err, jwt.ErrTokenExpired):
		return refuse("the token has expired")
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		return refuse("the token has no exp claim")
	case errors.Is(err, jwt.ErrTokenNotValidYet), errors.Is(err, jwt.ErrTokenUsedBeforeIssued):
		return refuse("the token is not valid yet: check the signer's clock, and that its times are in seconds")
	}
	return refuse("a claim of the token has the wrong type")
}

func (s *Service) keysFor(ctx context.Context, site Site, token *jwt.Token) (jwt.VerificationKeySet, error) {
	if site.JWKSURL != "" {
		id, _ := token.Header["kid"].(string)
		return s.Keys.find(ctx, site, id, token.Method.Alg())
	}
	secret, err := s.secret(site)
	if err == nil && secret == nil {
		err = refuse("the site has no secret, and lets in only anonymous visitors")
	}
	return jwt.VerificationKeySet{Keys: []jwt.VerificationKey{secret}}, err
}

// ValidSubject reports whether a site's id for a learner can be stored and sent in a header unchanged.
func ValidSubject(subject string) bool {
	return subject != "" && len(subject) <= 255 && subject == strings.TrimSpace(subject) &&
		!strings.ContainsFunc(subject, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

func oneLine(text string, longest int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return fmt.Sprintf("%.*s", longest, strings.Join(words, " "))
}
