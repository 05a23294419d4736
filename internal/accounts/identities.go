package accounts

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// signIn starts a session for an identity that the provider has vouched for. If
// they end up in no workspace, nothing about them is kept.
func (o *OIDC) signIn(ctx context.Context, f flow, who identity) (out SessionToken, err error) {
	err = o.accounts.signingIn(ctx, func(ctx context.Context, tx *store.Tx) error {
		account, err := o.accountOf(ctx, tx, f, who)
		if err != nil {
			return err
		}
		var workspace string
		if f.Invitation != "" {
			workspace, err = acceptAs(ctx, tx, f.Invitation, account, who)
		} else {
			err = o.joinByDomain(ctx, tx, account, who)
		}
		if err != nil {
			return err
		}
		out, err = o.accounts.startSession(ctx, tx, account, workspace)
		if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind == fault.Forbidden {
			return fault.New(fault.Forbidden, "%s is in no workspace by this way of signing in; open your invitation's link, or sign in with your password", who.Email)
		}
		return err
	})
	return out, err
}

// accountOf never matches by address: an account that has it may have been made by anyone who can invite.
func (o *OIDC) accountOf(ctx context.Context, tx *store.Tx, f flow, who identity) (string, error) {
	known, err := store.First(store.Texts(ctx, tx, `SELECT account FROM oidc_identities WHERE issuer = $1 AND subject = $2`, o.Issuer, who.Subject))
	if orElse(err, nil) != nil {
		return "", err
	}
	account := known
	if f.Session != "" {
		account, err = store.First(store.Texts(ctx, tx, `SELECT a.id FROM sessions s JOIN accounts a ON a.id = s.account
			WHERE s.id = $1 AND s.expires_at > $2 AND a.email = $3`, f.Session, now(), who.Email))
		if err != nil {
			return "", orElse(err, fault.New(fault.Forbidden, "the provider knows you as %s, and you are not signed in here with that address", who.Email))
		}
		if known != "" && known != account {
			return "", fault.New(fault.Conflict, "that identity already has an account of its own")
		}
	}
	if known != "" {
		// With a password, the address is also the name to sign in by, and stays.
		return account, exec(ctx, tx, `UPDATE accounts SET email = $1, name = $2 WHERE id = $3 AND password = ''`, who.Email, who.Name, account)
	}
	if account == "" {
		if account, err = createAccount(ctx, tx, who.Email, who.Name, ""); err != nil {
			return "", err
		}
	}
	return account, exec(ctx, tx, `INSERT INTO oidc_identities (issuer, subject, account) VALUES ($1, $2, $3)`, o.Issuer, who.Subject, account)
}

func acceptAs(ctx context.Context, tx *store.Tx, invitation, account string, who identity) (workspace string, _ error) {
	l, err := store.First(selectLinks(ctx, tx, `id = $2`, invitation))
	if err != nil {
		return "", orElse(err, errDeadLink)
	}
	if l.Email != who.Email {
		return "", fault.New(fault.Forbidden, "the invitation is for %s, and the provider knows you as %s", l.Email, who.Email)
	}
	if _, err := getMember(ctx, tx, l.workspace, account); err == nil { // under the address they had before
		return "", fault.New(fault.Conflict, "you are already a member of this workspace")
	}
	if err := l.spend(ctx, tx); err != nil {
		return "", err
	}
	return l.workspace, l.admit(ctx, tx, account)
}

// joinByDomain lets in someone from a listed domain, unless they are or were a
// member, or another member has their address. An open invitation gives its role.
func (o *OIDC) joinByDomain(ctx context.Context, tx *store.Tx, account string, who identity) error {
	domain := who.Email[strings.LastIndex(who.Email, "@")+1:]
	if !slices.Contains(o.Domains, domain) || !o.accounts.Workspaces.HasWorkspace(o.Workspace) {
		return nil
	}
	// Google verifies a personal account's address once, and the account keeps it after its owner has lost the mailbox.
	if o.Issuer == "https://accounts.google.com" && who.HostedDomain == "" && domain != "gmail.com" {
		return nil
	}
	barred, err := store.Texts(ctx, tx, `SELECT account FROM former_members WHERE workspace = $1 AND account IN (SELECT id FROM accounts WHERE id = $2 OR email = $3)
		UNION SELECT account FROM members WHERE workspace = $1 AND account IN (SELECT id FROM accounts WHERE id = $2 OR email = $3)`, o.Workspace, account, who.Email)
	if err != nil || len(barred) > 0 {
		return err
	}
	invited, err := selectLinks(ctx, tx, `kind = 'invitation' AND workspace = $2 AND email = $3`, o.Workspace, who.Email)
	if err != nil {
		return err
	}
	if len(invited) > 0 {
		return invited[0].admit(ctx, tx, account)
	}
	return join(ctx, tx, o.Workspace, account, auth.RoleLearner, "domain")
}
