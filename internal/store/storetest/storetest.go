// Package storetest prepares data folders for tests.
package storetest

import (
	"context"
	"testing"

	"github.com/sayso-voice/sayso/internal/store"
)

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
