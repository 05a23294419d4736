package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pressly/goose/v3"
)

// ErrInUse means that a running server is in the way.
var ErrInUse = errors.New("another Sayso server is using it")

// State is what a place holds.
type State struct {
	HasDatabase bool
	InUse       bool // by a running server
}

// Inspect returns what would stop Open, but for a running server. It creates and
// migrates nothing, and is safe beside that server.
func Inspect(ctx context.Context, place string) (State, error) {
	if IsPostgres(place) {
		return inspectPostgres(ctx, place)
	}
	return inspectFolder(ctx, place)
}

func inspectPostgres(ctx context.Context, address string) (state State, err error) {
	session, err := openSession(ctx, address)
	if err != nil {
		return state, err
	}
	defer session.Close()
	var mayCreate bool
	err = session.QueryRowContext(ctx, `SELECT to_regclass('write_receipts') IS NOT NULL, NOT pg_try_advisory_xact_lock(`+servingLock+`),
		COALESCE(has_schema_privilege(current_schema(), 'CREATE'), FALSE)`).Scan(&state.HasDatabase, &state.InUse, &mayCreate)
	switch {
	case err == nil && state.HasDatabase:
		_, err = migrator(ctx, goose.DialectPostgres, session)
	case err == nil && !mayCreate:
		err = errors.New("its user may not create tables; make that user the database's owner")
	}
	return state, err
}

func inspectFolder(ctx context.Context, dir string) (folder State, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return folder, err
	}
	if lock, err := os.Open(filepath.Join(dir, lockFile)); err == nil {
		folder.InUse = errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
		_ = lock.Close()
	}
	path := filepath.Join(dir, databaseFile)
	if err := cmp.Or(writable(dir), writable(path)); err != nil {
		return folder, err
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return folder, nil
	}
	db, err := sql.Open("sqlite", dataSource(path)+"&_pragma=query_only(1)")
	if err != nil {
		return folder, err
	}
	defer db.Close()
	folder.HasDatabase = true
	_, err = migrator(ctx, goose.DialectSQLite3, db)
	return folder, explainSQLite(err)
}

// writable reports whether this user could change path, or else create it.
func writable(path string) error {
	const readAndWrite = 0o6
	switch err := syscall.Access(path, readAndWrite); {
	case errors.Is(err, fs.ErrNotExist):
		return writable(filepath.Dir(path))
	case err != nil:
		return fmt.Errorf("cannot write to %s: %w", path, err)
	default:
		return nil
	}
}
