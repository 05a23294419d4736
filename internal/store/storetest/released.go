package storetest

import (
	"archive/zip"
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// frozen holds data folders, each written by the release with its format, on 1 January 2000 by
// its clock. Each has a row in every table, and was copied while a card was pending. None may
// ever be made again: they stand for what users have.
//
//go:embed format*.zip
var frozen embed.FS

// Released is what a test needs to know of the oldest.
type Released struct {
	AdaToken     string `json:"ada_token"`
	OwnerToken   string `json:"owner_token"`
	APIKey       string `json:"api_key"`
	VisitorToken string `json:"visitor_token"`
	Thread       string
	OddThread    string `json:"odd_thread"` // its first message is OddText
	Card         string // pending
}

// OddText is what PostgreSQL cannot hold as it is.
const OddText = "Zero \x00 and \uFDD0, 你好 🎓"

// ReleasedFolder unpacks a copy of the oldest frozen folder.
func ReleasedFolder(t testing.TB) string { return FrozenFolder(t, 6) }

// ReleasedFacts describes what ReleasedFolder holds.
func ReleasedFacts(t testing.TB) Released { return FrozenFacts[Released](t, 6) }

// FrozenFolder unpacks a copy of the folder with that format.
func FrozenFolder(t testing.TB, format int) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive(t, format)))
	return dir
}

// FrozenFacts reads what was noted of that folder as it was made.
func FrozenFacts[Facts any](t testing.TB, format int) (facts Facts) {
	t.Helper()
	noted, err := fs.ReadFile(archive(t, format), "facts.json")
	check(t, err)
	check(t, json.Unmarshal(noted, &facts))
	return facts
}

func archive(t testing.TB, format int) fs.FS {
	file, err := frozen.ReadFile(fmt.Sprintf("format%d.zip", format))
	check(t, err)
	files, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	return files
}

// OnBoth runs a test on an empty place of each kind.
func OnBoth(t *testing.T, test func(t *testing.T, place string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("postgres", func(t *testing.T) { test(t, services.Postgres(t)) })
}

// Contents is every value in a database, sorted, under "table.column".
type Contents map[string][]string

// Dump reads the database at place, which may be in use.
func Dump(t testing.TB, place string) Contents {
	t.Helper()
	snapshot, err := store.OpenSnapshot(t.Context(), place)
	check(t, err)
	defer snapshot.Close()
	all := Contents{}
	for _, table := range snapshot.Tables {
		for row, err := range snapshot.Rows(t.Context(), table) {
			check(t, err)
			var key []byte
			for _, column := range table.Key {
				key = fmt.Append(key, row[slices.Index(table.Names(), column)], " ")
			}
			for i, column := range table.Columns {
				name := table.Name + "." + column.Name
				all[name] = append(all[name], fmt.Sprintf("%s= %#v", key, row[i]))
			}
		}
	}
	for _, values := range all {
		slices.Sort(values)
	}
	return all
}

// Holds fails the test unless c has each of want's columns exactly.
func (c Contents) Holds(t testing.TB, want Contents) {
	t.Helper()
	for column, values := range want {
		if !slices.Equal(c[column], values) {
			t.Errorf("%s is %q, want %q", column, c[column], values)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
