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
		err = fmt.Errorf("the database has format %d, from a newer Sayso; this one reads up to format %d", stored, known)
	}
	return provider, err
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
