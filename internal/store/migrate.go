package store

import (
	"bytes"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrator refuses a database that is newer than this program.
func migrator(ctx context.Context, dialect goose.Dialect, db *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	if dialect == goose.DialectPostgres {
		files = bytewise{files}
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return nil, err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		err = tooNew(stored)
	}
	return provider, err
}

func tooNew(format int64) error {
	return fmt.Errorf("the database has format %d, from a newer Sayso; this one reads up to format %d", format, Format())
}

func migrateTo(ctx context.Context, dialect goose.Dialect, db *sql.DB, format int64) error {
	provider, err := migrator(ctx, dialect, db)
	if err == nil {
		_, err = provider.UpTo(ctx, format)
	}
	return err
}

func formatOf(ctx context.Context, q Querier) (int64, error) {
	return First(All(ctx, q, func(n *int64) []any { return []any{n} }, `SELECT MAX(version_id) FROM goose_db_version`))
}

// CheckCurrent refuses a database that no server of this version has brought up to date.
func (db *DB) CheckCurrent(ctx context.Context) error {
	format, err := formatOf(ctx, db)
	if err == nil && format != Format() {
		err = fmt.Errorf("the database has format %d and this Sayso needs %d; start this version's server once", format, Format())
	}
	return err
}

// bytewise gives each text column the collation that it has in SQLite, so that
// ids sort by time and lower() agrees whatever the database's locale.
type bytewise struct{ fs.FS }

var textType = regexp.MustCompile(`\b(AS )?TEXT\b`)

func (b bytewise) Open(name string) (fs.File, error) {
	file, err := b.FS.Open(name)
	if err != nil || name == "." {
		return file, err
	}
	source, err := io.ReadAll(file)
	return rewritten{file, bytes.NewReader(textType.ReplaceAllFunc(source, func(match []byte) []byte {
		if string(match) != "TEXT" {
			return match // a cast
		}
		return []byte(`TEXT COLLATE "C"`)
	}))}, err
}

type rewritten struct {
	fs.File
	content io.Reader
}

func (r rewritten) Read(p []byte) (int, error) { return r.content.Read(p) }
