package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailedWriteLeavesNothingAndWakesNobody(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd name? #1 100%")
	db, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	refusal := errors.New("no")
	err = db.Write(t.Context(), func(ctx context.Context, tx *Tx) error {
		tx.OnCommit(func() { t.Error("a listener was woken") })
		if _, err := tx.ExecContext(ctx, `INSERT INTO approval_revisions VALUES ('w', 'l', 1)`); err != nil {
			return err
		}
		return refusal
	})
	rows := -1
	_ = db.QueryRow(`SELECT COUNT(*) FROM approval_revisions`).Scan(&rows)
	if !errors.Is(err, refusal) || rows != 0 {
		t.Errorf("the write gave %v and left %d rows", err, rows)
	}
	files, _ := filepath.Glob(filepath.Join(strings.ReplaceAll(dir, "?", `\?`), "sayso.db*"))
	for _, file := range files {
		if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file, info.Mode())
		}
	}
	if len(files) != 3 {
		t.Errorf("the folder holds %q, want the database and its two journals", files)
	}
}
