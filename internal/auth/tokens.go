package auth

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/fault"
)

// Tokens issues and checks bearer tokens.
type Tokens struct{ key []byte }

type claims struct {
	jwt.RegisteredClaims
	Learner
}

// NewTokens signs with a key derived from the server's secret key.
func NewTokens(secret []byte) (*Tokens, error) {
	key, err := hkdf.Key(sha256.New, secret, nil, "sayso learner token", keySize)
	return &Tokens{key: key}, err
}

// Issue returns a token that is valid for ttl.
func (t *Tokens) Issue(learner Learner, ttl time.Duration) (string, error) {
	if learner.Workspace == "" || learner.ID == "" {
		return "", errors.New("a token needs a workspace and a user")
	}
	if ttl <= 0 {
		return "", errors.New("a token's lifetime must be above zero")
	}
	learner.Role = cmp.Or(learner.Role, RoleLearner)
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		RegisteredClaims: jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl))},
		Learner:          learner,
	}).SignedString(t.key)
}

// Verify is a Verifier.
func (t *Tokens) Verify(_ context.Context, token string) (Learner, time.Time, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return t.key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Learner{}, time.Time{}, fault.New(fault.Unauthorized, "the token has expired")
	case err != nil:
		return Learner{}, time.Time{}, fault.New(fault.Unauthorized, "the token was not issued by this server")
	}
	c.Script = true
	return c.Learner, c.ExpiresAt.Time, nil
}
