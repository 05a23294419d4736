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
)

// Folder is the state of a data folder.
type Folder struct {
	HasDatabase bool
	InUse       bool // by a running server
}

// Inspect returns what would stop Open, but for a running server. It creates and
// migrates nothing, and is safe beside that server.
func Inspect(ctx context.Context, dir string) (folder Folder, err error) {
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
	db, err := OpenReadOnly(dir)
	if err != nil {
		return folder, err
	}
	defer db.Close()
	folder.HasDatabase = true
	_, err = migrator(ctx, db)
	return folder, err
}

// OpenReadOnly opens the database that Inspect found, and is safe beside a running server.
func OpenReadOnly(dir string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", dataSource(path)+"&_pragma=query_only(1)")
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
