package audit

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

func TestDatesAndExportsAcrossPages(t *testing.T) {
	db, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	targets := []string{`=HYPERLINK("x")`, " \t+1", "@a", "plain, \"quoted\"\nand é"}
	const changes = 501
	err = db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
		for i := 0; i < changes && err == nil; i++ {
			err = Record(ctx, tx, auth.Learner{Workspace: "school", ID: "ada"}, "site.create", targets[i%4], map[string]any{"n": i})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	var file bytes.Buffer
	if err := WriteCSV(t.Context(), &file, db, "school", Filter{}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&file).ReadAll()
	if err != nil || len(rows) != changes+1 {
		t.Fatalf("the file has %d rows: %v", len(rows), err)
	}
	for i, row := range rows[1:] {
		n := changes - 1 - i
		if want := []string{"'", "'", "'", ""}[n%4] + targets[n%4]; row[6] != want || row[10] != fmt.Sprintf(`{"n":%d}`, n) {
			t.Fatalf("row %d is %q, want the target %q", i, row, want)
		}
	}

	now := time.Now().Add(time.Millisecond)
	for filter, want := range map[Filter]int{
		{Since: now}: 0, {Until: now}: changes, {Since: now.Add(-time.Hour), Until: now.Add(time.Hour)}: changes, {Until: now.Add(-time.Hour)}: 0,
	} {
		var lines strings.Builder
		if err := WriteJSONLines(t.Context(), &lines, db, "school", filter); err != nil || strings.Count(lines.String(), "\n") != want {
			t.Errorf("%+v gave %d lines (%v), want %d", filter, strings.Count(lines.String(), "\n"), err, want)
		}
	}
}
