// Package accounts keeps people, their roles in workspaces, and their ways of
// signing in. docs/accounts.md describes the rules.
//
// Sayso sends no mail, so an email address proves nothing: any admin can invite
// any address and open the link. An account is therefore found by its address
// together with its password, or by its OpenID identity, and never by address
// alone. Several accounts may share an address without knowing of each other.
package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/internal/store"
)

// Workspaces is what accounts need of the server's workspaces.
type Workspaces interface {
	HasWorkspace(name string) bool
	Create(ctx context.Context, tx *store.Tx, name, title string) error
}

// Options is what a Service is built from.
type Options struct {
	DB         *store.DB
	Workspaces Workspaces
	// Declared names the workspaces of the configuration file.
	Declared []string
	// SeveralNodes keeps the set-up link that one node printed good when the next one starts.
	SeveralNodes bool
	// EndConversations ends those of a workspace's learners who match.
	EndConversations func(ctx context.Context, workspace string, match func(auth.Learner) bool, message string) error
	// TokensEnded is told when some of a workspace's tokens have ended or lost rights.
	TokensEnded func(workspace string)
	// PasswordCost is DefaultCost when zero.
	PasswordCost Cost
	// Limiter counts guesses at passwords.
	Limiter *rates.Limiter
	Log     *slog.Logger
}

// Service is the server's accounts.
type Service struct {
	Options
	passwords *hasher
	attempts  attempts
}

// Open returns the service, and gives the operators each declared workspace that has no owner.
func Open(ctx context.Context, options Options) (*Service, error) {
	s := &Service{Options: options, attempts: attempts{options.Limiter}}
	return s, s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := exec(ctx, tx, `INSERT INTO password_seed (id, seed) VALUES (1, $1) ON CONFLICT DO NOTHING`, rand.Text()); err != nil {
			return err
		}
		seed, err := store.First(store.Texts(ctx, tx, `SELECT seed FROM password_seed`))
		if err != nil {
			return err
		}
		s.passwords = newHasher(seed, options.PasswordCost)
		return s.adoptDeclared(ctx, tx)
	})
}

// Actor is who asks for something, and by which token.
type Actor struct {
	auth.Learner
	Token   string
	Expires time.Time
	Address string
}

// change runs an actor's write. Their token is checked again inside it, since a
// request that was let in may send its body long after they were removed.
func (s *Service) change(ctx context.Context, actor Actor, write func(context.Context, *store.Tx) error) error {
	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if isSession(actor.Token) || isKey(actor.Token) {
			if now, err := lookUp(ctx, tx, actor.Token); err != nil {
				return err
			} else if now.Role != actor.Role {
				return fault.New(fault.Forbidden, "your role has just changed")
			}
		}
		return write(ctx, tx)
	})
}

// signingIn runs a write that begins or ends sessions. Those take turns with each other and
// with admins' changes, but a class that arrives together holds up nobody's decision.
func (s *Service) signingIn(ctx context.Context, write func(context.Context, *store.Tx) error) error {
	return s.DB.WriteFor(ctx, "sessions", write)
}

// endConversations takes effect once tx has committed.
func (s *Service) endConversations(ctx context.Context, tx *store.Tx, workspace string, users []string, message string) {
	tx.OnCommit(func() {
		s.TokensEnded(workspace)
		if err := s.EndConversations(ctx, workspace, func(l auth.Learner) bool { return slices.ContainsFunc(users, l.Is) }, message); err != nil {
			s.Log.Error("could not end a member's conversations", "workspace", workspace, "error", err)
		}
	})
}

// digest is how a token or code is stored. They are random, so a fast hash will do.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func now() int64 { return store.Now().UnixMicro() }

func exec(ctx context.Context, tx *store.Tx, query string, args ...any) error {
	_, err := tx.ExecContext(ctx, query, args...)
	return err
}

// orElse puts refusal in the place of store.ErrNotFound.
func orElse(err, refusal error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refusal
	}
	return err
}

// optionalTime scans a time column in which 0 means never.
type optionalTime struct{ t *time.Time }

func (o optionalTime) Scan(value any) error {
	if value == int64(0) {
		return nil
	}
	return store.Time(o.t).Scan(value)
}
