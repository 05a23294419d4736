package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func TestKeptStatementsBehaveAsNewOnes(t *testing.T) {
	db, err := openPreparing(dataSource(filepath.Join(t.TempDir(), "test.db")))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	exec := func(statement string, args ...any) error {
		_, err := tx.ExecContext(t.Context(), statement, args...)
		return err
	}
	const insert, from = `INSERT INTO words VALUES ($1)`, `SELECT word FROM words WHERE word >= $1 ORDER BY 1`
	want := func(first string, words ...string) {
		t.Helper()
		if got, err := Texts(t.Context(), tx, from, first); err != nil || !slices.Equal(got, words) {
			t.Errorf("from %s: %q, %v; want %q", first, got, err, words)
		}
	}
	if exec(`CREATE TABLE words (word TEXT PRIMARY KEY)`) != nil || exec(insert, "a") != nil || exec(insert, "a") == nil || exec(insert, "b") != nil {
		t.Fatal("only the repeated word may fail")
	}
	want("a", "a", "b")

	open, err := tx.QueryContext(t.Context(), from, "a")
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()
	var outer []string
	for open.Next() {
		want("b", "b")
		for n := range mostPrepared + 1 { // so that all that was kept is dropped
			_ = exec(fmt.Sprint("SELECT ", n))
		}
		var word string
		_ = open.Scan(&word)
		outer = append(outer, word)
	}
	if open.Err() != nil || !slices.Equal(outer, []string{"a", "b"}) {
		t.Errorf("around a nested use, the query gave %q, %v", outer, open.Err())
	}

	want("b", "b")
}
