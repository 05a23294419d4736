package store

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
)

// Attach opens the database at place for a short command, beside a server that may
// be running. It creates and migrates nothing.
func Attach(ctx context.Context, place string) (*DB, error) {
	if err := exists(ctx, place); err != nil {
		return nil, err
	}
	db := newDB()
	if IsPostgres(place) {
		return db, db.connect(ctx, place, false)
	}
	path, err := filepath.Abs(filepath.Join(place, databaseFile))
	if err != nil {
		return nil, err
	}
	db.DB, err = sql.Open("sqlite", dataSource(path)+"&_txlock=immediate")
	db.writer = db.DB
	return db, err
}

func exists(ctx context.Context, place string) error {
	switch state, err := Inspect(ctx, place); {
	case err != nil:
		return fmt.Errorf("%s: %w", Describe(place), err)
	case !state.HasDatabase && IsPostgres(place):
		return fmt.Errorf("%s is empty; start the server once, or pass its --config", Describe(place))
	case !state.HasDatabase:
		return fmt.Errorf("data folder %s has no database; pass the server's --config or --data", place)
	}
	return nil
}
