package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
)

// Table is one of the tables that the migrations make.
type Table struct {
	Name    string
	Columns []Column
	Key     []string // the primary key's columns
	Parents []Parent
}

// Column is a name and its type as a migration spells it.
type Column struct{ Name, Type string }

// Parent is one column of a foreign key.
type Parent struct {
	Column, Table, Key string
	Cascades           bool
}

// Names returns the names of the table's columns.
func (t Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Fractional reports whether the column holds a float64.
func (c Column) Fractional() bool { return c.Type == "DOUBLE PRECISION" || c.Type == "REAL" }

// Cells lists where a whole row's columns go, for All or Scan. Each value is nil,
// or a string, bool, int64 or float64: the same from either database.
func (t Table) Cells(row *[]any) []any {
	*row = make([]any, len(t.Columns))
	cells := make([]any, len(t.Columns))
	for i, c := range t.Columns {
		switch value := &(*row)[i]; {
		case c.Type == "BOOLEAN":
			cells[i] = cell[bool]{value}
		case strings.Contains(c.Type, "INT"):
			cells[i] = cell[int64]{value}
		case c.Fractional():
			cells[i] = cell[float64]{value}
		default:
			cells[i] = cell[string]{value}
		}
	}
	return cells
}

type cell[T any] struct{ value *any }

func (c cell[T]) Scan(column any) error {
	if _, ok := column.(T); ok || column == nil {
		*c.value = column
		return nil
	}
	var converted sql.Null[T]
	err := converted.Scan(column)
	*c.value = converted.V
	return err
}

// Format is the number of this program's newest migration.
var Format = sync.OnceValue(func() int64 {
	files, _ := migrations.ReadDir("migrations")
	number, _ := goose.NumericComponent(files[len(files)-1].Name())
	return number
})

var schemas sync.Map // by format

// Schema returns the tables of a format, each after those that it refers to. It
// asks the migrations, so no list can fall behind them. The result must not be changed.
func Schema(ctx context.Context, format int64) ([]Table, error) {
	if tables, known := schemas.Load(format); known {
		return tables.([]Table), nil
	}
	if format > Format() {
		return nil, tooNew(format)
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each would be a database of its own
	if err := migrateTo(ctx, goose.DialectSQLite3, db, format); err != nil {
		return nil, err
	}
	tables, err := All(ctx, db, func(t *Table) []any { return []any{&t.Name} },
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version' ORDER BY rowid`)
	for i := 0; err == nil && i < len(tables); i++ {
		err = tables[i].describe(ctx, db)
	}
	if err != nil {
		return nil, err
	}
	if tables, err = parentsFirst(tables); err == nil {
		schemas.Store(format, tables)
	}
	return tables, err
}

func (t *Table) describe(ctx context.Context, db *sql.DB) (err error) {
	t.Columns, err = All(ctx, db, func(c *Column) []any { return []any{&c.Name, &c.Type} }, `SELECT name, upper(type) FROM pragma_table_info($1)`, t.Name)
	if err != nil {
		return err
	}
	if t.Key, err = Texts(ctx, db, `SELECT name FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk`, t.Name); err != nil {
		return err
	}
	t.Parents, err = All(ctx, db, func(p *Parent) []any { return []any{&p.Column, &p.Table, &p.Key, &p.Cascades} },
		`SELECT "from", "table", "to", on_delete = 'CASCADE' FROM pragma_foreign_key_list($1)`, t.Name)
	return err
}

func parentsFirst(rest []Table) (sorted []Table, _ error) {
	for len(rest) > 0 {
		next := slices.IndexFunc(rest, func(t Table) bool {
			return !slices.ContainsFunc(t.Parents, func(p Parent) bool {
				return p.Table != t.Name && slices.ContainsFunc(rest, func(other Table) bool { return other.Name == p.Table })
			})
		})
		if next < 0 {
			return nil, fmt.Errorf("the foreign keys around %s form a cycle", rest[0].Name)
		}
		sorted = append(sorted, rest[next])
		rest = slices.Delete(rest, next, next+1)
	}
	return sorted, nil
}

// Placeholders returns "$first, $first+1, ...", n of them.
func Placeholders(first, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("$", first+i)
	}
	return strings.Join(all, ", ")
}
