package accounts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

const invitationLifetime = 7 * 24 * time.Hour

// InvitationRequest says whom to invite.
type InvitationRequest struct {
	Email string    `json:"email"`
	Role  auth.Role `json:"role,omitempty" enum:"owner,admin,learner" doc:"The default is learner."`
}

// Invite makes a link, in place of any earlier one for that address. Nothing in it
// or about it depends on whether the address has an account.
func (s *Service) Invite(ctx context.Context, actor Actor, in InvitationRequest) (out Invitation, code string, err error) {
	err = s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		out, code, err = invite(ctx, tx, actor.Learner, in)
		return err
	})
	return out, code, err
}

func invite(ctx context.Context, tx *store.Tx, actor auth.Learner, in InvitationRequest) (_ Invitation, code string, err error) {
	in.Role = cmp.Or(in.Role, auth.RoleLearner)
	if err := errors.Join(checkGrant(actor, in.Role), checkEmail(&in.Email)); err != nil {
		return Invitation{}, "", err
	}
	earlier, err := store.First(selectLinks(ctx, tx, `kind = 'invitation' AND workspace = $2 AND email = $3`, actor.Workspace, in.Email))
	if err := cmp.Or(orElse(err, nil), checkReach(actor, earlier.Role), checkVacant(ctx, tx, actor.Workspace, in.Email)); err != nil {
		return Invitation{}, "", err
	}
	if err := dropInvitation(ctx, tx, actor.Workspace, in.Email); err != nil {
		return Invitation{}, "", err
	}
	l := link{Invitation: Invitation{Email: in.Email, Role: in.Role}, kind: invitationLink, workspace: actor.Workspace, creator: actor.ID}
	if code, err = l.save(ctx, tx, invitationLifetime); err != nil {
		return Invitation{}, "", err
	}
	return l.Invitation, code, audit.Record(ctx, tx, actor, "invitation.create", in.Email, map[string]any{"role": in.Role})
}

func dropInvitation(ctx context.Context, tx *store.Tx, workspace, email string) error {
	return exec(ctx, tx, `DELETE FROM account_links WHERE kind = 'invitation' AND workspace = $1 AND email = $2`, workspace, email)
}

// Invitations lists a workspace's open ones.
func (s *Service) Invitations(ctx context.Context, workspace string, page store.Page) ([]Invitation, error) {
	links, err := selectLinks(ctx, s.DB, `kind = 'invitation' AND workspace = $2 AND id < $3 ORDER BY id DESC LIMIT $4`, workspace, page.Cursor(), page.Limit)
	all := make([]Invitation, len(links))
	for i, l := range links {
		all[i] = l.Invitation
	}
	return all, err
}

// RevokeInvitation makes its link useless.
func (s *Service) RevokeInvitation(ctx context.Context, actor Actor, id string) error {
	return s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		l, err := store.First(selectLinks(ctx, tx, `kind = 'invitation' AND workspace = $2 AND id = $3`, actor.Workspace, id))
		if err := cmp.Or(err, checkReach(actor.Learner, l.Role)); err != nil {
			return err
		}
		if err := l.spend(ctx, tx); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "invitation.revoke", l.Email, nil)
	})
}

// InvitationPreview is what the holder of a link is told.
type InvitationPreview struct {
	Workspace string    `json:"workspace"`
	Title     string    `json:"title"`
	Email     string    `json:"email"`
	Role      auth.Role `json:"role" enum:"owner,admin,learner"`
	ExpiresAt time.Time `json:"expires_at"`
	Reset     bool      `json:"reset" doc:"The link sets a new password for a member who forgot theirs."`
}

// Preview describes an invitation or a password reset without using it up.
func (s *Service) Preview(ctx context.Context, code string) (InvitationPreview, error) {
	l, err := findLink(ctx, s.DB, code, invitationLink, resetLink)
	if err != nil {
		return InvitationPreview{}, err
	}
	workspace, err := s.Workspace(ctx, l.workspace)
	return InvitationPreview{Workspace: l.workspace, Title: workspace.Title, Email: l.Email, Role: l.Role, ExpiresAt: l.ExpiresAt, Reset: l.kind == resetLink}, err
}

// Acceptance is what the invitation's form sends.
type Acceptance struct {
	Code     string `json:"code"`
	Name     string `json:"name,omitempty" doc:"For a new account."`
	Password string `json:"password" maxLength:"1024"`
	Existing bool   `json:"existing,omitempty" doc:"The person says that they have an account, so a wrong password is refused instead of making a new one."`
}

// Accept uses up an invitation or a password reset, and signs its holder in.
func (s *Service) Accept(ctx context.Context, address string, in Acceptance) (out SessionToken, err error) {
	l, err := findLink(ctx, s.DB, in.Code, invitationLink, resetLink)
	if err != nil {
		return out, err
	}
	if in.Existing = in.Existing && l.kind == invitationLink; !in.Existing {
		if err := errors.Join(checkName("name", &in.Name), checkPassword("password", in.Password, l.Email)); err != nil {
			return out, err
		}
	}
	var hash string
	if l.kind == resetLink { // the operator's link works however many guesses went before
		hash, err = s.passwords.hash(ctx, l.Email, in.Password)
	} else {
		hash, _, err = s.guess(ctx, address, l.Email, in.Password)
	}
	if err != nil {
		return out, err
	}
	err = s.signingIn(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if err := l.spend(ctx, tx); err != nil {
			return err
		}
		account := l.account
		if l.kind == resetLink {
			err = s.reset(ctx, tx, l, hash)
		} else if account, err = invitee(ctx, tx, l, in, hash); err == nil {
			err = l.admit(ctx, tx, account)
		}
		if err == nil {
			out, err = s.startSession(ctx, tx, account, l.workspace)
		}
		return err
	})
	return out, err
}

func invitee(ctx context.Context, tx *store.Tx, l link, in Acceptance, hash string) (string, error) {
	if !in.Existing {
		return holderOrNew(ctx, tx, l.Email, in.Name, hash)
	}
	account, err := holder(ctx, tx, l.Email, hash)
	return account, orElse(err, errWrongPassword)
}

func (l *link) admit(ctx context.Context, tx *store.Tx, account string) error {
	if err := checkVacant(ctx, tx, l.workspace, l.Email); err != nil {
		return err
	}
	return join(ctx, tx, l.workspace, account, l.Role, "invitation")
}

func (s *Service) reset(ctx context.Context, tx *store.Tx, l link, hash string) error {
	if err := s.setPassword(ctx, tx, "password", l.account, l.Email, hash, ""); err != nil {
		return err
	}
	workspaces, err := store.Texts(ctx, tx, `SELECT workspace FROM members WHERE account = $1`, l.account)
	if err != nil {
		return err
	}
	for _, workspace := range workspaces {
		if err := s.takeBack(ctx, tx, auth.Learner{Workspace: workspace, ID: l.account, Email: l.Email}); err != nil {
			return err
		}
	}
	return audit.Record(ctx, tx, auth.Learner{Workspace: l.workspace, ID: l.account, Email: l.Email}, "password.reset", l.Email, nil)
}
