package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const draftSchema = "sayso_draft"

// schemaDraft is a second schema in the database.
type schemaDraft struct {
	db      *sql.DB
	address string
	home    string  // the schema that servers use, quoted
	old     []Table // what is there now
}

func (d *Draft) inPostgres(ctx context.Context, address string, replace bool) error {
	db, err := openSession(ctx, address)
	if err != nil {
		return err
	}
	s := &schemaDraft{db: db, address: address}
	if err := s.claim(ctx, replace); err != nil {
		return errors.Join(err, db.Close())
	}
	d.DB, d.dialect, d.site = db, goose.DialectPostgres, s
	_, err = db.ExecContext(ctx, `DROP SCHEMA IF EXISTS `+draftSchema+` CASCADE; CREATE SCHEMA `+draftSchema+`; SET search_path = `+draftSchema+`; `+createReceipts)
	return err
}

// claim keeps servers from starting until the session ends.
func (s *schemaDraft) claim(ctx context.Context, replace bool) error {
	var alone, occupied bool
	err := s.db.QueryRowContext(ctx, `SELECT pg_try_advisory_lock(`+migrationLock+`) AND pg_try_advisory_lock(`+servingLock+`),
		to_regclass('write_receipts') IS NOT NULL, quote_ident(current_schema())`).Scan(&alone, &occupied, &s.home)
	switch {
	case err != nil:
		return err
	case !alone:
		return ErrInUse
	case !occupied:
		return nil
	case !replace:
		return ErrOccupied
	}
	format, err := formatOf(ctx, s.db)
	if err == nil {
		s.old, err = Schema(ctx, format)
	}
	s.old = withBookkeeping(s.old)
	return err
}

func withBookkeeping(tables []Table) []Table {
	return append([]Table{{Name: "goose_db_version"}, {Name: "write_receipts"}}, tables...)
}

func (s *schemaDraft) load(ctx context.Context, t Table, rows Rows) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	next, stop := iter.Pull2(rows)
	defer stop()
	return conn.Raw(func(driver any) error {
		_, err := driver.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{draftSchema, t.Name}, t.Names(), pgx.CopyFromFunc(func() ([]any, error) {
			row, err, _ := next()
			return row, err
		}))
		return err
	})
}

// install sends one message, which is one transaction.
func (s *schemaDraft) install(ctx context.Context) error {
	tables, err := Schema(ctx, Format())
	if err != nil {
		return err
	}
	var script strings.Builder
	for _, t := range s.old {
		fmt.Fprintf(&script, "DROP TABLE %s.%s CASCADE;", s.home, t.Name)
	}
	for _, t := range withBookkeeping(tables) {
		fmt.Fprintf(&script, "ANALYZE %[1]s.%[2]s; ALTER TABLE %[1]s.%[2]s SET SCHEMA %[3]s;", draftSchema, t.Name, s.home)
	}
	_, err = s.db.ExecContext(ctx, script.String())
	return err
}

// close cleans up in a new session, since an interrupt ends the draft's own.
func (s *schemaDraft) close() error {
	_ = s.db.Close()
	ctx, cancel := bound(context.Background())
	defer cancel()
	db, err := openSession(ctx, s.address)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `SELECT pg_advisory_xact_lock(`+migrationLock+`); DROP SCHEMA IF EXISTS `+draftSchema+` CASCADE`)
	return errors.Join(err, db.Close())
}
