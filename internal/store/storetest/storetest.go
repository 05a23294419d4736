// Package storetest prepares data folders for tests.
package storetest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sayso-voice/sayso/internal/store"
)

// Folder returns a data folder with an empty database. Migrating is most of a
// server's start under the race detector, so that is done once and copied.
func Folder(t testing.TB) string {
	t.Helper()
	database, err := migrated()
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "sayso.db"), database, 0o600))
	return dir
}

var migrated = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "sayso-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(context.Background(), dir)
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "sayso.db"))
})

// MakeNewer leaves a database in dir that a later version of Sayso has migrated.
func MakeNewer(t testing.TB, dir string) {
	t.Helper()
	db, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Damage overwrites the first page of a table in dir's database.
func Damage(t testing.TB, dir, table string) {
	t.Helper()
	db, err := store.Attach(t.Context(), dir)
	check(t, err)
	var page, size int64
	check(t, db.QueryRowContext(t.Context(), `SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = $1`, table).Scan(&page, &size))
	check(t, db.Close())
	file, err := os.OpenFile(filepath.Join(dir, "sayso.db"), os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt(make([]byte, size), (page-1)*size)
	check(t, errors.Join(err, file.Close()))
}
