package audit

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/internal/store"
)

// each visits every matching entry, newest first. It holds no connection between
// pages, so a slow download blocks nobody.
func each(ctx context.Context, db store.Querier, workspace string, f Filter, visit func(LogEntry) error) error {
	found, page := newSearch(db, workspace, f), store.Page{Limit: 500}
	for {
		entries, err := found.read(ctx, page)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
			page.Before = entry.ID
		}
		if len(entries) < page.Limit {
			return nil
		}
	}
}

// WriteJSONLines writes the matching entries exactly, one a line.
func WriteJSONLines(ctx context.Context, w io.Writer, db store.Querier, workspace string, f Filter) error {
	buffered := bufio.NewWriter(w)
	lines := json.NewEncoder(buffered)
	if err := each(ctx, db, workspace, f, func(e LogEntry) error { return lines.Encode(e) }); err != nil {
		return err
	}
	return buffered.Flush()
}

// WriteCSV writes the matching entries for a spreadsheet.
func WriteCSV(ctx context.Context, w io.Writer, db store.Querier, workspace string, f Filter) error {
	if _, err := io.WriteString(w, "\uFEFF"); err != nil { // without it Excel misreads UTF-8
		return err
	}
	rows := csv.NewWriter(w)
	_ = rows.Write(strings.Fields("id at kind user email action target assistant connector tool arguments_json decision outcome result"))
	err := each(ctx, db, workspace, f, func(e LogEntry) error {
		row := []string{e.ID, e.At.Format(time.RFC3339Nano), e.Kind, e.User, e.Email, e.Action, e.Target, e.Assistant,
			e.Connector, e.Tool, e.Arguments, e.Decision, e.Outcome, e.Result}
		for i, cell := range row {
			row[i] = asText(cell)
		}
		return rows.Write(row)
	})
	if rows.Flush(); err != nil {
		return err
	}
	return rows.Error()
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(cell)); strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}
