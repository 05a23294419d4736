package accounts

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// The prefixes tell these tokens from signed ones, and let a secret scanner find them.
const (
	sessionPrefix = "sayso_session_"
	keyPrefix     = "sayso_key_"
	mcpPrefix     = "sayso_mcp_"
)

// usePrecision is how exact a time of last use is. Finer would cost a write for each request.
const usePrecision = time.Minute

func isSession(token string) bool   { return strings.HasPrefix(token, sessionPrefix) }
func isKey(token string) bool       { return strings.HasPrefix(token, keyPrefix) }
func isMCPSecret(token string) bool { return strings.HasPrefix(token, mcpPrefix) }

// bearer is who holds a session's token, an API key or an MCP secret.
type bearer struct {
	auth.Learner
	session                string
	created, used, expires time.Time
}

// Verifier checks sessions and API keys, and leaves every other token to next.
func (s *Service) Verifier(next auth.Verifier) auth.Verifier {
	return func(ctx context.Context, token string) (auth.Learner, time.Time, error) {
		switch {
		case isSession(token):
			return s.verify(ctx, "sessions", token)
		case isKey(token):
			return s.verify(ctx, "api_keys", token)
		case isMCPSecret(token):
			return auth.Learner{}, time.Time{}, fault.New(fault.Unauthorized, "an MCP secret works only on /v1/mcp")
		}
		return next(ctx, token)
	}
}

// MCPVerifier is the only one to accept an MCP secret. It leaves every other token to next.
func (s *Service) MCPVerifier(next auth.Verifier) auth.Verifier {
	return func(ctx context.Context, token string) (auth.Learner, time.Time, error) {
		if isMCPSecret(token) {
			return s.verify(ctx, "mcp_secrets", token)
		}
		return next(ctx, token)
	}
}

// verify looks a token up, and notes its use in its table.
func (s *Service) verify(ctx context.Context, table, token string) (auth.Learner, time.Time, error) {
	b, err := lookUp(ctx, s.DB, token)
	if err != nil {
		return auth.Learner{}, time.Time{}, err
	}
	if time.Since(b.used) >= usePrecision && !auth.IsRecheck(ctx) {
		if err := s.DB.WriteFor(ctx, digest(token), func(ctx context.Context, tx *store.Tx) error {
			return exec(ctx, tx, `UPDATE `+table+` SET used_at = $1 WHERE digest = $2`, now(), digest(token))
		}); err != nil && !errors.Is(err, store.ErrAway) { // the store reports that itself
			s.Log.Warn("could not note the use of a token", "error", err)
		}
	}
	b.Script = isKey(token)
	return b.Learner, b.expires, nil
}

// lookUp reads the role afresh, so that a change holds from the next request.
func lookUp(ctx context.Context, q store.Querier, token string) (bearer, error) {
	query, gone := `SELECT s.workspace, a.id, m.role, a.email, a.name, '', s.id, s.created_at, s.used_at, s.expires_at FROM sessions s
		JOIN members m ON m.workspace = s.workspace AND m.account = s.account JOIN accounts a ON a.id = s.account
		WHERE s.digest = $1 AND s.expires_at > $2`, "the session has ended; sign in again"
	if isKey(token) {
		query, gone = `SELECT workspace, '`+keyUser+`' || id, role, '', name, '', '', created_at, used_at, expires_at FROM api_keys
			WHERE digest = $1 AND (expires_at = 0 OR expires_at > $2)`, "the API key is unknown, revoked or expired"
	} else if isMCPSecret(token) {
		query, gone = `SELECT s.workspace, s.learner, COALESCE(m.role, s.role), COALESCE(a.email, s.email), COALESCE(a.name, ''), s.name, '',
			s.created_at, s.used_at, s.expires_at FROM mcp_secrets s
			LEFT JOIN members m ON s.role = '' AND m.workspace = s.workspace AND m.account = s.learner LEFT JOIN accounts a ON a.id = m.account
			WHERE s.digest = $1 AND (s.expires_at = 0 OR s.expires_at > $2) AND COALESCE(m.role, s.role) <> ''`, "the MCP secret is unknown, revoked or expired"
	}
	b, err := store.First(store.All(ctx, q, func(b *bearer) []any {
		return []any{&b.Workspace, &b.ID, &b.Role, &b.Email, &b.Name, &b.OutsideAgent, &b.session, store.Time(&b.created), optionalTime{&b.used}, optionalTime{&b.expires}}
	}, query, digest(token), now()))
	return b, orElse(err, fault.New(fault.Unauthorized, "%s", gone))
}
