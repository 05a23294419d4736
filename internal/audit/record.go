// Package audit is the log of every tool call and every change by an admin.
package audit

import (
	"context"
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Record logs a change in the transaction that makes it. action reads like
// "connector.update", and target names the thing changed. details, which may be
// nil, must hold no secret.
func Record(ctx context.Context, tx *store.Tx, actor auth.Learner, action, target string, details map[string]any) error {
	if details == nil {
		details = map[string]any{}
	}
	encoded, err := json.Marshal(details)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO changes (id, workspace, actor, email, action, target, details, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		store.NewID(), actor.Workspace, actor.ID, actor.Email, action, target, string(encoded), store.Now().UnixMicro())
	return err
}
