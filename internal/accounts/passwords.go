package accounts

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

var errWrongPassword = fault.New(fault.Unauthorized, "the email address or the password is wrong")

// PasswordSignIn is what the sign-in form sends.
type PasswordSignIn struct {
	Email     string `json:"email" maxLength:"1024"`
	Password  string `json:"password" maxLength:"1024"`
	Workspace string `json:"workspace,omitempty" doc:"The default is the one entered last."`
}

// SignIn starts a session for whoever has this email address and password.
func (s *Service) SignIn(ctx context.Context, address string, in PasswordSignIn) (out SessionToken, err error) {
	email := foldEmail(in.Email)
	hash, refund, err := s.guess(ctx, address, email, in.Password)
	if err != nil {
		return out, err
	}
	// A wrong guess stays away from the one writer.
	if _, err := holder(ctx, s.DB, email, hash); err != nil {
		return out, orElse(err, errWrongPassword)
	}
	refund()
	err = s.signingIn(ctx, func(ctx context.Context, tx *store.Tx) error {
		account, err := holder(ctx, tx, email, hash)
		if err != nil {
			return orElse(err, errWrongPassword)
		}
		out, err = s.startSession(ctx, tx, account, pasted.Trim(in.Workspace))
		return err
	})
	return out, err
}

// guess hashes a password within the limits on attempts. Choosing a password
// counts too, since it might be that of another account with the same address.
func (s *Service) guess(ctx context.Context, address, email, password string) (hash string, refund func(), err error) {
	if refund, err = s.attempts.take(email, address); err != nil {
		return "", nil, err
	}
	if hash, err = s.passwords.hash(ctx, email, password); err != nil {
		refund()
	}
	return hash, refund, err
}

// holder finds the account that has this address and password.
func holder(ctx context.Context, q store.Querier, email, hash string) (string, error) {
	return store.First(store.Texts(ctx, q, `SELECT id FROM accounts WHERE email = $1 AND password = $2 AND password <> ''`, email, hash))
}

// holderOrNew makes the account if there is none with this address and password.
func holderOrNew(ctx context.Context, tx *store.Tx, email, name, hash string) (string, error) {
	if account, err := holder(ctx, tx, email, hash); !errors.Is(err, store.ErrNotFound) {
		return account, err
	}
	return createAccount(ctx, tx, email, name, hash)
}

func createAccount(ctx context.Context, tx *store.Tx, email, name, hash string) (string, error) {
	id := uuid.NewString() // an id with a time in it would tell a new workspace how old the account is
	return id, exec(ctx, tx, `INSERT INTO accounts (id, email, name, password, operator, created_at) VALUES ($1, $2, $3, $4, FALSE, $5)`,
		id, email, name, hash, now())
}

// PasswordChange is what the form for a new password sends.
type PasswordChange struct {
	Current  string `json:"current_password" maxLength:"1024"`
	Password string `json:"new_password"`
}

// ChangePassword also ends the account's other sessions.
func (s *Service) ChangePassword(ctx context.Context, actor Actor, in PasswordChange) error {
	session, err := s.sessionOf(ctx, actor)
	if err != nil {
		return err
	}
	if err := checkPassword("new_password", in.Password, actor.Email); err != nil {
		return err
	}
	current, refund, err := s.guess(ctx, actor.Address, actor.Email, in.Current)
	if err != nil {
		return err
	}
	if account, err := holder(ctx, s.DB, actor.Email, current); account != actor.ID {
		wrong := fault.Field("current_password", "that is not your current password")
		if err == nil {
			return wrong
		}
		return orElse(err, wrong)
	}
	refund()
	hash, _, err := s.guess(ctx, actor.Address, actor.Email, in.Password)
	if err != nil {
		return err
	}
	return s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		if err := s.setPassword(ctx, tx, "new_password", actor.ID, actor.Email, hash, session); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "password.change", actor.Email, nil)
	})
}

// setPassword ends all that the old password began, but for the session to keep.
func (s *Service) setPassword(ctx context.Context, tx *store.Tx, field, account, email, hash, keep string) error {
	if other, err := holder(ctx, tx, email, hash); err == nil && other != account {
		return fault.Field(field, "choose a different password")
	} else if orElse(err, nil) != nil {
		return err
	}
	if err := exec(ctx, tx, `UPDATE accounts SET password = $1 WHERE id = $2`, hash, account); err != nil {
		return err
	}
	if err := exec(ctx, tx, `DELETE FROM account_links WHERE account = $1`, account); err != nil {
		return err
	}
	_, err := s.endSessions(ctx, tx, account, `id <> $2`, keep)
	return err
}
