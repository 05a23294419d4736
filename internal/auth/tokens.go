// Package auth says who a request is from.
package auth

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Learner is one user of one workspace.
type Learner struct {
	Workspace string `json:"workspace"`
	ID        string `json:"user"`
	Email     string `json:"email,omitempty"`
}

// Key identifies the learner across workspaces.
func (l Learner) Key() string { return l.Workspace + "\x00" + l.ID }

// Tokens issues and checks bearer tokens.
type Tokens struct{ key []byte }

type claims struct {
	jwt.RegisteredClaims
	Workspace string `json:"workspace"`
	Email     string `json:"email,omitempty"`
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
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: learner.ID, ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl))},
		Workspace:        learner.Workspace,
		Email:            learner.Email,
	}).SignedString(t.key)
}

// Verify returns the token's learner and when it expires. Its errors are fit to show.
func (t *Tokens) Verify(token string) (Learner, time.Time, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return t.key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Learner{}, time.Time{}, errors.New("the token has expired")
	case err != nil:
		return Learner{}, time.Time{}, errors.New("the token was not issued by this server")
	}
	return Learner{Workspace: c.Workspace, ID: c.Subject, Email: c.Email}, c.ExpiresAt.Time, nil
}
