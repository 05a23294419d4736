package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/pressly/goose/v3"
)

// ErrOccupied means that a place already holds a database.
var ErrOccupied = errors.New("it already holds Sayso's data; choose an empty one, or pass --replace to discard that data")

// Draft is a database that is built beside a place's own, and takes over from it in
// one step. Until Install, the place is as it was, and no server can start on it.
type Draft struct {
	*sql.DB
	Tables []Table // of the format that it began in

	dialect goose.Dialect
	site    draftSite
}

// draftSite is what differs between the databases.
type draftSite interface {
	load(ctx context.Context, t Table, rows Rows) error
	install(ctx context.Context) error
	close() error
}

// NewDraft makes the empty tables of a format. It refuses a place that a server is
// using, and unless replace is set one that holds a database.
func NewDraft(ctx context.Context, place string, format int64, replace bool) (_ *Draft, err error) {
	d := &Draft{}
	if d.Tables, err = Schema(ctx, format); err != nil {
		return nil, err
	}
	open := d.inFolder
	if IsPostgres(place) {
		open = d.inPostgres
	}
	if err = open(ctx, place, replace); err == nil {
		err = migrateTo(ctx, d.dialect, d.DB, format)
	}
	if err != nil {
		_ = d.Close()
		return nil, fmt.Errorf("%s: %w", Describe(place), err)
	}
	return d, nil
}

// Load fills one of d.Tables, in their order, then reads it back to check every value.
func (d *Draft) Load(ctx context.Context, t Table, rows Rows) (count int64, err error) {
	if _, err := d.ExecContext(ctx, `DELETE FROM `+t.Name); err != nil { // what a migration put there
		return 0, err
	}
	var given, stored tally
	var unread error // the source's own, which a driver would garble
	err = d.site.load(ctx, t, func(yield func([]any, error) bool) {
		for row, err := range rows {
			if given.add(row); !yield(row, err) || err != nil {
				unread = err
				return
			}
		}
	})
	if unread != nil {
		return 0, unread
	} else if err != nil {
		return 0, fmt.Errorf("table %s: %w", t.Name, err)
	}
	for row, err := range readTable(ctx, d, t, d.dialect == goose.DialectPostgres) {
		if err != nil {
			return 0, err
		}
		stored.add(row)
	}
	if stored != given {
		return 0, fmt.Errorf("table %s differs from its source after copying: %d rows were given and %d read back", t.Name, given.rows, stored.rows)
	}
	return given.rows, nil
}

// tally sums rows up in a way that their order does not change.
type tally struct {
	rows int64
	sum  uint64
}

var tallySeed = maphash.MakeSeed()

func (t *tally) add(row []any) {
	var hash maphash.Hash
	hash.SetSeed(tallySeed)
	for _, value := range row {
		maphash.WriteComparable(&hash, value)
	}
	t.rows++
	t.sum += hash.Sum64()
}

// Upgrade runs the migrations that the draft's format lacks.
func (d *Draft) Upgrade(ctx context.Context) error { return migrateTo(ctx, d.dialect, d.DB, Format()) }

// Install makes the draft the place's database.
func (d *Draft) Install(ctx context.Context) error { return d.site.install(ctx) }

// Close discards the draft unless it was installed, and frees the place.
func (d *Draft) Close() error {
	if d.site == nil {
		return nil
	}
	return d.site.close()
}
