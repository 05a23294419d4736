package store

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pressly/goose/v3"
)

const databaseFile, lockFile = "sayso.db", "lock"

func (db *DB) openSQLite(ctx context.Context, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if db.lock, err = lockFolder(dir); err != nil {
		return err
	}
	// SQLite would make the file readable by everyone; its journals copy this mode.
	path := filepath.Join(dir, databaseFile)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	_ = file.Close()

	source := dataSource(path)
	// FULL: a decision that was acknowledged survives a power cut.
	if db.writer, err = openPreparing(source + "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"); err != nil {
		return err
	}
	db.writer.SetMaxOpenConns(1)
	if db.DB, err = openPreparing(source + "&_pragma=query_only(1)"); err != nil {
		return err
	}
	const readers = 4
	db.SetMaxOpenConns(readers)
	db.SetMaxIdleConns(readers)
	return migrateTo(ctx, goose.DialectSQLite3, db.writer, Format())
}

// Scrub empties SQLite's journal, which may hold what was just deleted. It gives way
// to a long reader, such as a backup; later writes then overwrite the journal.
func (db *DB) Scrub(ctx context.Context) error {
	if db.postgres != nil {
		return nil
	}
	db.turn <- struct{}{}
	defer func() { <-db.turn }()
	_, err := db.writer.ExecContext(context.WithoutCancel(ctx), `PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000`)
	return err
}

// Hold keeps servers out of a data folder until the result is closed.
func Hold(dir string) (io.Closer, error) { return lockFolder(dir) }

// lockFolder creates dir if need be, and holds it until the file is closed. A
// second server would take the first one's open cards for the remains of a crash.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrInUse
	}
	return nil, err
}

func dataSource(path string) string {
	return (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"
}
