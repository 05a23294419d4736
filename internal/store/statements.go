package store

import (
	"context"
	"database/sql"
)

// mostStatements is several times what the server has; any beyond are parsed each time.
const mostStatements = 512

// statements keeps SQLite's writes parsed, as pgx does for PostgreSQL: parsing
// costs more than running them. Whoever has the write turn owns it.
type statements struct {
	parsed map[string]*sql.Stmt
	missed []string
}

// find returns query's statement for tx, or nil.
func (s *statements) find(ctx context.Context, tx *sql.Tx, query string) *sql.Stmt {
	if s == nil {
		return nil
	}
	statement, known := s.parsed[query]
	if statement != nil {
		return tx.StmtContext(ctx, statement)
	}
	if !known && len(s.parsed) < mostStatements {
		s.parsed[query], s.missed = nil, append(s.missed, query)
	}
	return nil
}

// learn parses what was missed. It needs the one connection, so no transaction may be open.
func (s *statements) learn(ctx context.Context, writer *sql.DB) {
	if s == nil {
		return
	}
	for _, query := range s.missed {
		s.parsed[query], _ = writer.PrepareContext(ctx, query) // a bad one fails whenever it is run
	}
	s.missed = nil
}

// ExecContext is sql.Tx's, with a kept statement if there is one.
func (tx *Tx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if statement := tx.kept.find(ctx, tx.Tx, query); statement != nil {
		return statement.ExecContext(ctx, args...)
	}
	return tx.Tx.ExecContext(ctx, query, args...)
}

// QueryRowContext is sql.Tx's, with a kept statement if there is one.
func (tx *Tx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if statement := tx.kept.find(ctx, tx.Tx, query); statement != nil {
		return statement.QueryRowContext(ctx, args...)
	}
	return tx.Tx.QueryRowContext(ctx, query, args...)
}

// QueryContext is sql.Tx's, with a kept statement if there is one. Close the rows
// before the next statement, which PostgreSQL requires too.
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := tx.kept.find(ctx, tx.Tx, query); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return tx.Tx.QueryContext(ctx, query, args...)
}
