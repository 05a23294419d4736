package app

import (
	"context"

	"github.com/sayso-voice/sayso/internal/connecting"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
)

// openConnecting lets admins connect servers in chat.
func (a *App) openConnecting(parts realtime.Parts) {
	credentials := a.Outbound.Credentials
	parts.Approvals.KeepSecret = credentials.Hold
	a.Workspaces.Offer(connecting.Tools(a.Workspaces, credentials, parts.Log))
	a.Node.OnOrphans(func(ctx context.Context, tx *store.Tx, _ string) error {
		tx.OnCommit(func() { // by when the dead node's steps have ended
			if err := credentials.Settle(ctx, ""); err != nil {
				parts.Log.Error("the credentials that a crash left without a connector could not be deleted", "error", err)
			}
		})
		return nil
	})
}
