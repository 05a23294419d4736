package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// errDiskFull is an outage, so what must be stored waits for room as it would for PostgreSQL.
var errDiskFull = fmt.Errorf("the server's disk is full, so %w", ErrAway)

// disk is what SQLite's writes have shown of the room in the data folder.
type disk struct {
	log     *slog.Logger // set before the first write
	full    atomic.Bool  // from a write that found no room, until Ready finds some
	warning rate.Sometimes
}

func newDisk() *disk {
	return &disk{log: slog.New(slog.DiscardHandler), warning: rate.Sometimes{Interval: time.Minute}}
}

// classify turns a write's lack of room into errDiskFull.
func (d *disk) classify(err error) error {
	if !outOfRoom(err) {
		return err
	}
	d.full.Store(true)
	d.warning.Do(func() { d.log.Error("nothing can be stored", "error", explainSQLite(err)) })
	return errDiskFull
}

// Ready reports whether the database can be reached, and has room again if it ran out.
func (db *DB) Ready(ctx context.Context) error {
	if db.disk.full.Load() {
		err := db.Write(ctx, func(ctx context.Context, tx *Tx) error {
			_, err := tx.ExecContext(ctx, `PRAGMA user_version = 0`) // it writes a page, and changes nothing
			return err
		})
		if err != nil {
			return err
		}
		db.disk.full.Store(false)
	}
	return db.PingContext(ctx)
}

// CheckPages reads the whole of a data folder's database, and reports damage. PostgreSQL is not checked.
func CheckPages(ctx context.Context, place string) error {
	if IsPostgres(place) {
		return nil
	}
	db, err := Attach(ctx, place)
	if err != nil {
		return err
	}
	defer db.Close()
	finding, err := First(Texts(ctx, db, `PRAGMA quick_check(1)`))
	if err == nil && finding != "ok" {
		return fmt.Errorf("%s: %q", damaged, finding)
	}
	return explainSQLite(err)
}

const damaged = databaseFile + " is damaged; keep a copy of the folder, and restore a backup with `sayso restore --replace`"

// sqliteCode is the extended result code in err, or zero. Its low byte is the primary one.
func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

// outOfRoom includes a quota, and the journal's index, for which SQLite says only "disk I/O error".
func outOfRoom(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR_WRITE || code == sqlite3.SQLITE_IOERR_SHMSIZE
}

// explainSQLite says what an operator can do about a fault of the folder. Other errors pass as they are.
func explainSQLite(err error) error {
	var advice string
	switch code := sqliteCode(err) & 0xff; {
	case outOfRoom(err):
		advice = "the disk is full or failing, or a quota is used up; free some space"
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		advice = damaged
	case code == sqlite3.SQLITE_READONLY:
		advice = "this user must be able to write to the folder and to every file in it"
	default:
		return err
	}
	cause, _ := errors.AsType[*sqlite.Error](err) // without the steps that led to it
	return fmt.Errorf("%s: %w", advice, cause)
}
