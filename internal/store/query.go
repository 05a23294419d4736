package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Tx is a write transaction.
type Tx struct {
	*sql.Tx
	committed []func()
}

// OnCommit runs f once the transaction is durable: the moment to wake listeners.
func (tx *Tx) OnCommit(f func()) { tx.committed = append(tx.committed, f) }

// NextSeq takes the thread's next sequence number.
func (tx *Tx) NextSeq(ctx context.Context, threadID string) (seq int64, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE threads SET seq = seq + 1 WHERE id = $1 RETURNING seq`, threadID).Scan(&seq)
	return seq, err
}

// Write runs change in one transaction. The write goes ahead even if ctx has
// ended: a caller that walks away must not leave an outcome unrecorded.
func (db *DB) Write(ctx context.Context, change func(context.Context, *Tx) error) error {
	// Writers take turns in order, and the time limit starts with the turn: a busy
	// server is slow, but does not lose a write for it.
	db.turn <- struct{}{}
	endTurn := sync.OnceFunc(func() { <-db.turn })
	defer endTurn()
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	begun, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{Tx: begun}
	if err := change(ctx, tx); err != nil {
		return err
	}
	if err := begun.Commit(); err != nil {
		return err
	}
	endTurn() // what follows may wait for other writes
	for _, f := range tx.committed {
		f()
	}
	return nil
}

// Querier is a DB or a Tx.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// All returns every row of a query. fields lists where a row's columns go.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// First takes the first row of what All returned, or reports ErrNotFound.
func First[T any](all []T, err error) (first T, _ error) {
	if err != nil {
		return first, err
	}
	if len(all) == 0 {
		return first, ErrNotFound
	}
	return all[0], nil
}

// Page asks for part of a list, newest first.
type Page struct {
	Before string // an id; empty starts at the newest
	Limit  int
}

// Cursor is an upper bound for the page's ids.
func (p Page) Cursor() string {
	if p.Before == "" {
		return "g" // sorts after every hexadecimal id
	}
	return p.Before
}

// Time scans a column of Unix microseconds into t.
func Time(t *time.Time) sql.Scanner { return micros{t} }

type micros struct{ t *time.Time }

func (m micros) Scan(column any) error {
	n, ok := column.(int64)
	if !ok {
		return errors.New("a time column does not hold an integer")
	}
	*m.t = time.UnixMicro(n).UTC()
	return nil
}

// Now is the present, as exactly as a time column holds it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
