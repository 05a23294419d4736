package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"strings"
)

// Rows yields a table's rows in the form that both databases and JSON can hold:
// the values of Table.Cells, with text escaped. A row is good until the next.
type Rows = iter.Seq2[[]any, error]

// Snapshot is a whole database as it was at one moment.
type Snapshot struct {
	Format int64
	Tables []Table

	*sql.Tx
	db       *sql.DB
	postgres bool
}

// OpenSnapshot is safe beside running servers, and holds up none of their writes.
func OpenSnapshot(ctx context.Context, place string) (_ *Snapshot, err error) {
	if err := exists(ctx, place); err != nil {
		return nil, err
	}
	s := &Snapshot{postgres: IsPostgres(place)}
	options := &sql.TxOptions{ReadOnly: true}
	if s.postgres {
		options.Isolation = sql.LevelRepeatableRead
		s.db, err = openSession(ctx, place)
	} else if place, err = filepath.Abs(place); err == nil {
		s.db, err = sql.Open("sqlite", dataSource(filepath.Join(place, databaseFile))+"&_pragma=query_only(1)")
	}
	if err != nil {
		return nil, err
	}
	if s.Tx, err = s.db.BeginTx(ctx, options); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	if s.Format, err = formatOf(ctx, s); err == nil {
		s.Tables, err = Schema(ctx, s.Format)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Rows streams one of s.Tables.
func (s *Snapshot) Rows(ctx context.Context, t Table) Rows { return readTable(ctx, s, t, s.postgres) }

// Close lets the database forget the moment.
func (s *Snapshot) Close() error {
	_ = s.Rollback() // it changed nothing
	return s.db.Close()
}

func readTable(ctx context.Context, q Querier, t Table, escaped bool) Rows {
	return func(yield func([]any, error) bool) {
		rows, err := q.QueryContext(ctx, `SELECT `+strings.Join(t.Names(), ", ")+` FROM `+t.Name)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		var row []any
		cells := t.Cells(&row)
		for rows.Next() {
			if err := rows.Scan(cells...); err != nil {
				yield(nil, fmt.Errorf("table %s: %w", t.Name, err))
				return
			}
			for i := range row {
				if text, ok := row[i].(string); ok && !escaped && !plain(text) {
					row[i] = escape(text)
				}
			}
			if !yield(row, nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}
