package store

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
)

// Attach opens the database in dir for a short command, beside a server that may
// be running. It creates and migrates nothing.
func Attach(ctx context.Context, dir string) (*DB, error) {
	switch folder, err := Inspect(ctx, dir); {
	case err != nil:
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	case !folder.HasDatabase:
		return nil, fmt.Errorf("data folder %s has no database; pass the server's --config or --data", dir)
	}
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", dataSource(path)+"&_txlock=immediate")
	return &DB{DB: pool, writer: pool, turn: make(chan struct{}, 1)}, err
}
