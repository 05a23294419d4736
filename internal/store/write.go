package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Tx is a write transaction. A statement that fails must fail the transaction: PostgreSQL runs none after it.
type Tx struct {
	*sql.Tx
	committed []func()
}

// OnCommit runs f once the transaction is durable: the moment to wake listeners.
func (tx *Tx) OnCommit(f func()) { tx.committed = append(tx.committed, f) }

// NextSeq takes the thread's next sequence number. The thread's row stays locked
// until the commit, so numbers become visible in order.
func (tx *Tx) NextSeq(ctx context.Context, threadID string) (seq int64, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE threads SET seq = seq + 1 WHERE id = $1 RETURNING seq`, threadID).Scan(&seq)
	return seq, err
}

// Change runs a statement, and returns how many rows it changed.
func (tx *Tx) Change(ctx context.Context, statement string, args ...any) (rows int64, _ error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ExecAll runs several statements that take the same arguments.
func (tx *Tx) ExecAll(ctx context.Context, statements []string, args ...any) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement, args...); err != nil {
			return err
		}
	}
	return nil
}

// DeleteThread removes a thread with all that cascades from it. Its tool calls and
// approvals are the audit log's, and stay, as those of an unbound call do.
func (tx *Tx) DeleteThread(ctx context.Context, id string) error {
	return tx.ExecAll(ctx, []string{
		`UPDATE tool_calls SET thread_id = '' WHERE thread_id = $1`,
		`UPDATE approvals SET thread_id = '' WHERE thread_id = $1`,
		`DELETE FROM threads WHERE id = $1`,
	}, id)
}

// Write runs change once, in a transaction that no other write overlaps on any node.
// It goes ahead even if ctx has ended: a caller that walks away must not leave an
// outcome unrecorded. Whatever happens often belongs in WriteFor.
func (db *DB) Write(ctx context.Context, change func(context.Context, *Tx) error) error {
	return db.WriteFor(ctx, "", change)
}

// WriteFor is Write for a change to the rows of one owner, such as a Learner's Key.
// It may overlap writes for other keys, but none for the same key, and no Write.
func (db *DB) WriteFor(ctx context.Context, key string, change func(context.Context, *Tx) error) error {
	// On SQLite the time limit starts with the turn: a busy server is slow, but does
	// not lose a write for it. PostgreSQL may be away, so there the wait is bounded.
	var t ticket
	var tooLong <-chan time.Time
	turn := db.turn
	if db.postgres != nil {
		t, turn = db.admit(key)
		tooLong = time.After(db.postgres.patience())
	}
	select {
	case turn <- struct{}{}:
	case <-tooLong:
		return outage{cause: errors.New("earlier writes are still waiting")}
	}
	endTurn := sync.OnceFunc(func() { <-turn })
	defer endTurn()
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	begun, err := db.writer.BeginTx(context.WithValue(ctx, ticketKey{}, t), nil)
	if err != nil {
		return db.disk.classify(err)
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{Tx: begun}
	if err := change(ctx, tx); err != nil {
		return db.disk.classify(err)
	}
	if err = begun.Commit(); errors.Is(err, errUnanswered) {
		err = db.confirm(ctx, t)
	}
	if err != nil {
		return db.disk.classify(err)
	}
	endTurn() // what follows may wait for other writes
	for _, f := range tx.committed {
		f()
	}
	return nil
}
