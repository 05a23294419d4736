package accounts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

const resetLifetime = 24 * time.Hour

// Shell is what someone with the data folder can do. It works only through the
// database, so the server may be running.
type Shell struct{ DB *store.DB }

// ShellActor is who the audit log says ran a command.
func ShellActor(workspace string) auth.Learner {
	return auth.Learner{Workspace: workspace, ID: "command-line", Role: auth.RoleOwner}
}

// Invite returns the code of an invitation to a workspace.
func (s Shell) Invite(ctx context.Context, workspace string, in InvitationRequest) (code string, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, code, err = invite(ctx, tx, ShellActor(workspace), in)
		return err
	})
	return code, err
}

// ResetPassword returns the code that lets a member choose a new password. Until
// it is used, the old one works.
func (s Shell) ResetPassword(ctx context.Context, email, workspace string) (code string, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		l, err := findMember(ctx, tx, email, workspace)
		if err != nil {
			return err
		}
		if err := exec(ctx, tx, `DELETE FROM account_links WHERE account = $1`, l.account); err != nil {
			return err
		}
		l.kind = resetLink
		if code, err = l.save(ctx, tx, resetLifetime); err != nil {
			return err
		}
		return audit.Record(ctx, tx, ShellActor(l.workspace), "password.reset_link", l.Email, nil)
	})
	return code, err
}

// SetOperator gives or takes the right to create workspaces.
func (s Shell) SetOperator(ctx context.Context, email, workspace string, operator bool) error {
	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		l, err := findMember(ctx, tx, email, workspace)
		if err != nil {
			return err
		}
		if err := exec(ctx, tx, `UPDATE accounts SET operator = $1 WHERE id = $2`, operator, l.account); err != nil {
			return err
		}
		if err := exec(ctx, tx, `DELETE FROM account_links WHERE kind = 'setup' AND $1`, operator); err != nil {
			return err
		}
		return audit.Record(ctx, tx, ShellActor(l.workspace), "operator.update", l.Email, map[string]any{"operator": operator})
	})
}

// findMember needs the workspace only when several accounts have the address.
func findMember(ctx context.Context, tx *store.Tx, email, workspace string) (link, error) {
	found, err := store.All(ctx, tx, func(l *link) []any { return []any{&l.account, &l.Email, &l.workspace, &l.Role} },
		`SELECT a.id, a.email, m.workspace, m.role FROM accounts a JOIN members m ON m.account = a.id
		WHERE a.email = $1 AND $2 IN ('', m.workspace) ORDER BY m.entered_at DESC`, foldEmail(email), pasted.Trim(workspace))
	first, err := store.First(found, err)
	if err != nil {
		return first, orElse(err, fmt.Errorf("found no member with the address %q", foldEmail(email)))
	}
	var workspaces []string
	several := false
	for _, l := range found {
		workspaces, several = append(workspaces, l.workspace), several || l.account != first.account
	}
	if several {
		return first, fmt.Errorf("several accounts have that address; choose one with --workspace (%s)", strings.Join(workspaces, ", "))
	}
	return first, nil
}
