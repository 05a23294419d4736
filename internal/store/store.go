// Package store opens the database and runs transactions. Each package keeps
// its own queries, written in the SQL that SQLite and PostgreSQL share.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/sayso-voice/sayso/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

const databaseFile, lockFile = "sayso.db", "lock"

// ErrNotFound also stands for a record that belongs to someone else.
var ErrNotFound = fault.New(fault.NotFound, "not found")

// DB is the database. Its embedded pool only reads.
type DB struct {
	*sql.DB
	// writer has one connection, so writers queue in Go instead of spinning on SQLite's lock.
	writer *sql.DB
	turn   chan struct{}
	lock   *os.File
}

// Open opens or creates the database in dir and brings it up to date.
func Open(ctx context.Context, dir string) (*DB, error) {
	db := &DB{turn: make(chan struct{}, 1)}
	if err := db.open(ctx, dir); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A second server would take the first one's open cards for the remains of a crash.
	if db.lock, err = os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	if err = syscall.Flock(int(db.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another Sayso server is using it")
	} else if err != nil {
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
	if db.writer, err = sql.Open("sqlite", source+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"); err != nil {
		return err
	}
	db.writer.SetMaxOpenConns(1)
	if db.DB, err = sql.Open("sqlite", source+"&_pragma=query_only(1)"); err != nil {
		return err
	}
	const readers = 4
	db.SetMaxOpenConns(readers)
	db.SetMaxIdleConns(readers)
	provider, err := migrator(ctx, db.writer)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// migrator refuses a database that is newer than this program.
func migrator(ctx context.Context, db *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return nil, err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		err = fmt.Errorf("the database has format %d, from a newer Sayso; this one reads up to format %d", stored, known)
	}
	return provider, err
}

func dataSource(path string) string {
	return (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)"
}

// Close releases the database and the data folder.
func (db *DB) Close() error {
	var errs []error
	for _, pool := range []*sql.DB{db.DB, db.writer} {
		if pool != nil {
			errs = append(errs, pool.Close())
		}
	}
	if db.lock != nil {
		errs = append(errs, db.lock.Close())
	}
	return errors.Join(errs...)
}

// NewID returns an id that sorts after all that this process made before it.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// FirstID sorts before every id made from t on, and after every earlier one.
func FirstID(t time.Time) string {
	ms := max(t.UnixMilli(), 0)
	return fmt.Sprintf("%08x-%04x", ms>>16, ms&0xffff)
}
