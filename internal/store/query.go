package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"time"
)

// Querier is a DB or a Tx.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// All returns every row of a query. fields lists where a row's columns go.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// Texts is All for a query of one text column.
func Texts(ctx context.Context, q Querier, query string, args ...any) ([]string, error) {
	return All(ctx, q, func(text *string) []any { return []any{text} }, query, args...)
}

// First takes the first row of what All returned, or reports ErrNotFound.
func First[T any](all []T, err error) (first T, _ error) {
	if err != nil {
		return first, err
	}
	if len(all) == 0 {
		return first, ErrNotFound
	}
	return all[0], nil
}

// Page asks for part of a list, newest first.
type Page struct {
	Before string // an id; empty starts at the newest
	Limit  int
}

// Cursor is an upper bound for the page's ids.
func (p Page) Cursor() string {
	if p.Before == "" {
		return "g" // sorts after every hexadecimal id
	}
	return p.Before
}

// Time scans a column of Unix microseconds into t.
func Time(t *time.Time) sql.Scanner { return micros{t} }

type micros struct{ t *time.Time }

func (m micros) Scan(column any) error {
	n, ok := column.(int64)
	if !ok {
		return errors.New("a time column does not hold an integer")
	}
	*m.t = time.UnixMicro(n).UTC()
	return nil
}

// JSON is a column that holds *Of as JSON, or "" in place of null. It is both scanned and written.
type JSON struct{ Of any }

// Scan implements sql.Scanner.
func (j JSON) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil || text.String == "" {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.Of)
}

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	encoded, err := json.Marshal(j.Of)
	if string(encoded) == "null" {
		return "", err
	}
	return string(encoded), err
}

// Now is the present, as exactly as a time column holds it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
