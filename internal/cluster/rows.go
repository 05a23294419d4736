package cluster

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// OnOrphans registers how to close the open rows that carry a node's id. It runs
// for each dead node, and for what a node that ran alone left behind. Call it before Start.
func (n *Node) OnOrphans(closeRows func(ctx context.Context, tx *store.Tx, node string) error) {
	n.closers = append(n.closers, closeRows)
}

// Fence belongs in each transaction that opens a row under the node's id. Either
// it fails, or whoever buries the node will see that row, since no write overlaps a burial.
func (n *Node) Fence(ctx context.Context, tx *store.Tx) error {
	return n.whileMember(ctx, tx, `SELECT 1 FROM nodes WHERE id = $1`)
}

// Own is Fence that also puts the node's id in a new row's node column, whose default is empty.
func (n *Node) Own(ctx context.Context, tx *store.Tx, table, id string) error {
	return n.whileMember(ctx, tx, `UPDATE `+table+` SET node = $1 WHERE id = $2 AND EXISTS (SELECT 1 FROM nodes WHERE id = $1) RETURNING 1`, id)
}

func (n *Node) whileMember(ctx context.Context, tx *store.Tx, query string, args ...any) error {
	if n.heart == nil {
		return nil
	}
	err := tx.QueryRowContext(ctx, query, append([]any{n.ID()}, args...)...).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrExpelled
	}
	return err
}

// Insist is WriteFor that waits out an absence of the database, until ctx ends.
// A commit's answer can be lost, so change must do no harm if it is stored twice.
func (n *Node) Insist(ctx context.Context, key string, change func(context.Context, *store.Tx) error) error {
	for {
		err := n.db.WriteFor(ctx, key, change)
		if !errors.Is(err, store.ErrAway) || !wake.After(ctx, min(n.timing.Beat, time.Second/2)) {
			return err
		}
	}
}

// Mend insists on a change in the background. It is for closing one of the node's
// rows, so no more can wait than were open when the database went away. If the
// node stops first, the row is an orphan.
func (n *Node) Mend(key string, change func(context.Context, *store.Tx) error) {
	n.work.Go(func() {
		if err := n.Insist(n.ctx, key, change); err != nil && n.ctx.Err() == nil {
			n.log.Error("a record could not be closed", "error", err)
		}
	})
}
