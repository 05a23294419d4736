package main

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/sayso-voice/sayso/internal/store"
)

// fill runs statements on the server's database, behind its back.
func (s *server) fill(ctx context.Context, statements string, args ...any) error {
	return s.behindItsBack(func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, statements+checkpoint, args...)
		return err
	})
}

// fillTable is fill for very many rows. Making the table's indexes afterwards is several times quicker.
func (s *server) fillTable(ctx context.Context, table, statements string, args ...any) error {
	return s.behindItsBack(func(db *sql.DB) error {
		// Just after it is ready, the server stores its set-up link. It would not wait so long for its turn.
		for began := time.Now(); time.Since(began) < startTime; time.Sleep(10 * time.Millisecond) {
			if links, err := store.Texts(ctx, db, `SELECT id FROM account_links`); err != nil || len(links) > 0 {
				break
			}
		}
		const indexes = ` FROM sqlite_schema WHERE type = 'index' AND tbl_name = $1 AND sql IS NOT NULL`
		drop, dropErr := store.Texts(ctx, db, `SELECT 'DROP INDEX ' || name`+indexes, table)
		create, err := store.Texts(ctx, db, `SELECT sql`+indexes, table)
		if err = errors.Join(dropErr, err); err == nil {
			_, err = db.ExecContext(ctx, "BEGIN; "+strings.Join(slices.Concat(drop, []string{statements}, create), ";")+"; COMMIT"+checkpoint, args...)
		}
		return err
	})
}

const checkpoint = "; PRAGMA wal_checkpoint(TRUNCATE)"

func (s *server) behindItsBack(work func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", filepath.Join(s.folder, "data", "sayso.db")+"?_pragma=cache_size(-1000000)&_pragma=busy_timeout(5000)&_pragma=synchronous(OFF)")
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}
