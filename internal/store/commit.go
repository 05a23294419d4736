package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/jackc/pgx/v5"
)

// Each write leaves a receipt in its connection's row, which tells whether a commit
// that got no answer took effect. Its transaction id would not: a crash can reuse that.
const (
	createReceipts = `CREATE TABLE IF NOT EXISTS write_receipts (connection TEXT PRIMARY KEY, receipt TEXT NOT NULL)`
	connectionID   = "sayso"
)

// errUnanswered is the cause of an outage that met a commit.
var errUnanswered = errors.New("the commit got no answer")

// ticket is what a write on PostgreSQL begins with. It reaches the driver in the context.
type ticket struct {
	locks   string // a statement that takes them
	receipt string // an id, so that its age shows
}

type ticketKey struct{}

// admit returns a write's ticket and the queue in which it waits. An empty key excludes every other write.
func (db *DB) admit(key string) (ticket, chan struct{}) {
	t := ticket{`SELECT pg_advisory_xact_lock(` + writeLock + `)`, NewID()}
	if key == "" {
		return t, db.turn
	}
	hash := crc32.ChecksumIEEE([]byte(key))
	t.locks = fmt.Sprintf(`SELECT pg_advisory_xact_lock_shared(%s), pg_advisory_xact_lock(%s, %d)`, writeLock, keyLocks, hash>>1)
	return t, db.postgres.turns[int(hash>>1)%len(db.postgres.turns)]
}

// BeginTx takes one round trip. Each later statement sees all that was committed before the locks were won.
func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	t, ok := ctx.Value(ticketKey{}).(ticket)
	if !ok {
		return nil, errors.New("a transaction must come from Write or WriteFor")
	}
	bounded, cancel := bound(ctx)
	defer cancel()
	session := c.Conn.Conn()
	_, err := session.Exec(bounded, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; %s;
		INSERT INTO write_receipts VALUES ('%s', '%s') ON CONFLICT (connection) DO UPDATE SET receipt = excluded.receipt`,
		t.locks, session.PgConn().CustomData()[connectionID], t.receipt))
	c.writing = !session.IsClosed() // if it was stale, another may be tried
	if err != nil {
		return nil, c.classify(ctx, err)
	}
	return c, nil
}

func (c *conn) Commit() error {
	ctx, cancel := bound(context.Background())
	defer cancel()
	tag, err := c.Conn.Conn().Exec(ctx, "COMMIT")
	if err == nil && tag.String() == "ROLLBACK" {
		return fmt.Errorf("a statement failed and its error was ignored: %w", pgx.ErrTxCommitRollback)
	}
	if err = c.classify(context.Background(), err); err != nil && c.Conn.Conn().IsClosed() {
		return errUnanswered
	}
	return err
}

func (c *conn) Rollback() error {
	_, err := c.ExecContext(context.Background(), "ROLLBACK", nil)
	return err
}

// confirm finds out whether an unanswered commit took effect. It waits out a restart.
func (db *DB) confirm(ctx context.Context, t ticket) error {
	const patience, pause = 15 * time.Second, 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(pause) {
		if stored, err := db.Stored(ctx, doubt{t}); stored {
			return nil
		} else if err == nil {
			return outage{cause: errUnanswered}
		}
	}
	return doubt{t}
}

// doubt is ErrInDoubt, with the means to resolve it.
type doubt struct{ ticket } //nolint:errname // callers know it as ErrInDoubt

func (doubt) Error() string   { return fmt.Sprintf("%v (%v)", ErrAway, ErrInDoubt) }
func (doubt) Unwrap() []error { return []error{ErrAway, ErrInDoubt} }

// Stored reports whether the write that returned outcome took effect. For ErrInDoubt it asks
// the database, which knows for a day. That serves a change that must be neither lost nor repeated.
func (db *DB) Stored(ctx context.Context, outcome error) (stored bool, err error) {
	d, inDoubt := errors.AsType[doubt](outcome)
	if !inDoubt {
		return outcome == nil, nil
	}
	// Once its locks can be had, the transaction has ended one way or the other.
	if _, err = db.ExecContext(ctx, d.locks); err == nil {
		err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM write_receipts WHERE receipt = $1)`, d.receipt).Scan(&stored)
	}
	return stored, err
}

// dropReceipts removes those of connections that have long been idle or closed.
func dropReceipts(ctx context.Context, session *sql.DB) error {
	_, err := session.ExecContext(ctx, `DELETE FROM write_receipts WHERE connection IN
		(SELECT connection FROM write_receipts WHERE receipt COLLATE "C" < $1 FOR UPDATE SKIP LOCKED)`, FirstID(time.Now().Add(-24*time.Hour)))
	return err
}
