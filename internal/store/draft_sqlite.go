package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
)

// folderDraft is a second file in the data folder.
type folderDraft struct {
	db          *sql.DB
	lock        *os.File
	path, final string
}

// inFolder does not open the folder's database, which may be damaged or newer.
func (d *Draft) inFolder(_ context.Context, dir string, replace bool) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	f := &folderDraft{path: filepath.Join(dir, "draft.db"), final: filepath.Join(dir, databaseFile)}
	if f.lock, err = lockFolder(dir); err != nil {
		return err
	}
	// A draft that fails is thrown away, so it needs no journal on disk.
	if f.db, err = sql.Open("sqlite", dataSource(f.path)+"&_pragma=journal_mode(MEMORY)&_pragma=synchronous(OFF)&_pragma=cache_size(-32000)"); err != nil {
		return errors.Join(err, f.lock.Close())
	}
	f.db.SetMaxOpenConns(1)
	d.DB, d.dialect, d.site = f.db, goose.DialectSQLite3, f
	if info, err := os.Stat(f.final); err == nil && info.Size() > 0 && !replace {
		return ErrOccupied
	}
	return os.WriteFile(f.path, nil, 0o600)
}

func (f *folderDraft) load(ctx context.Context, t Table, rows Rows) error {
	tx, err := f.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `PRAGMA defer_foreign_keys = ON`); err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO `+t.Name+` (`+strings.Join(t.Names(), ", ")+`) VALUES (`+Placeholders(1, len(t.Columns))+`)`) //nolint:gosec // the migrations' names
	if err != nil {
		return err
	}
	defer insert.Close()
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, value := range row {
			if text, ok := value.(string); ok && strings.Contains(text, marker) {
				row[i] = unescape(text)
			}
		}
		if _, err := insert.Exec(row...); err != nil { // the transaction watches ctx
			return err
		}
	}
	return tx.Commit()
}

func (f *folderDraft) install(ctx context.Context) error {
	if _, err := f.db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	// The old database's journal would be played into the new one.
	if err := errors.Join(f.db.Close(), Sync(f.path)); err != nil {
		return err
	}
	if err := errors.Join(remove(f.final+"-wal"), remove(f.final+"-shm")); err != nil {
		return err
	}
	if err := os.Rename(f.path, f.final); err != nil {
		return err
	}
	return Sync(filepath.Dir(f.final))
}

func (f *folderDraft) close() error { return errors.Join(f.db.Close(), remove(f.path), f.lock.Close()) }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sync puts a file's content, or a folder's names, on disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
