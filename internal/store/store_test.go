package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFolderIsItsOwnersOnly(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd name? #1 100%")
	db, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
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
