// Package store opens the database and runs transactions. Each package keeps
// its own queries, written in the SQL that SQLite and PostgreSQL share.
//
// A database is named by its place: a data folder, or a postgres:// URL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/internal/fault"
)

// ErrNotFound also stands for a record that belongs to someone else.
var ErrNotFound = fault.New(fault.NotFound, "not found")

// DB is the database. Its embedded pool only reads.
type DB struct {
	*sql.DB
	writer *sql.DB
	// turn queues writers in Go, so that they do not spin on SQLite's lock or fill PostgreSQL's pool.
	turn     chan struct{}
	lock     *os.File  // of the data folder
	postgres *postgres // nil on SQLite
	disk     *disk
}

func newDB() *DB { return &DB{turn: make(chan struct{}, 1), disk: newDisk()} }

// Open opens or creates the database at place for a server, and brings it up to date.
func Open(ctx context.Context, place string) (*DB, error) {
	db := newDB()
	open := db.openSQLite
	if IsPostgres(place) {
		open = db.openPostgres
	}
	if err := open(ctx, place); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("%s: %w", Describe(place), explain(err))
	}
	return db, nil
}

// ReportTo logs when the database goes away or runs out of room, with the cause. Call it before the first write.
func (db *DB) ReportTo(log *slog.Logger) {
	db.disk.log = log
	if db.postgres != nil {
		db.postgres.log.Store(log)
	}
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
