package credentials

import (
	"context"
	"errors"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

// Hold is an approval.SecretKeeper. It stores the answer to a secure prompt as a
// shared credential for the prompt's host, in place of any that the same tool call
// had, and only until Settle.
func (s *Store) Hold(ctx context.Context, tx *store.Tx, admin auth.Learner, prompt approval.Approval, secret string) error {
	// People copy a token together with the word that goes before it.
	if scheme, token, found := strings.Cut(pasted.Trim(secret), " "); found && strings.EqualFold(scheme, "Bearer") {
		secret = token
	}
	if _, err := cleanValue(secret); err != nil {
		return fault.Field("secret", "%v", err)
	}
	r, err := s.newRow(admin, prompt.Question.Credential, secret, []string{prompt.Question.Host}, true)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM credentials WHERE workspace = $1 AND held_for = $2`, admin.Workspace, prompt.StepID); err != nil {
		return err
	}
	return s.insert(ctx, tx, admin, r, prompt.StepID)
}

// Settle ends the hold of a tool call, and of every call that has ended without
// settling, as in a crash. A credential stays if a connector names it, and is otherwise deleted.
func (s *Store) Settle(ctx context.Context, stepID string) error {
	type held struct{ id, workspace, owner string }
	const due = `held_for <> '' AND (held_for = $1 OR held_for NOT IN (SELECT id FROM tool_calls WHERE status IN ('waiting', 'running')))`
	all, err := store.All(ctx, s.DB, func(h *held) []any { return []any{&h.id, &h.workspace, &h.owner} },
		`SELECT id, workspace, owner FROM credentials WHERE `+due, stepID)
	for _, h := range all {
		failure := s.Delete(ctx, auth.Learner{Workspace: h.workspace, ID: h.owner, Role: auth.RoleAdmin}, h.id)
		if refusal, ok := errors.AsType[*fault.Error](failure); ok && refusal.Kind == fault.Conflict {
			failure = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
				_, err := tx.ExecContext(ctx, `UPDATE credentials SET held_for = '' WHERE id = $1`, h.id)
				return err
			})
		}
		if !errors.Is(failure, store.ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
