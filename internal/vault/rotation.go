package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// RotateKey replaces the master key of the database at place, whose servers are stopped.
// configured is the secret_key setting. If there is one, next is its successor, and
// both work until the server starts with next. If not, the folder's key is replaced,
// by next or else a random one.
func RotateKey(ctx context.Context, place, dataDir, configured, next string) error {
	if configured != "" && next == "" {
		return errors.New("secret_key is configured, so put its successor in SAYSO_NEW_SECRET_KEY; `openssl rand -base64 32` makes one")
	}
	db, err := openExisting(ctx, place)
	if err != nil {
		return err
	}
	defer db.Close()
	current, err := auth.ReadKey(configured, dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrWrongKey
	} else if err != nil {
		return err
	}
	key := auth.NewKey()
	if next != "" {
		if key, err = auth.ParseKey(next, "the new key"); err != nil {
			return err
		}
	}
	if bytes.Equal(key, current) {
		return errors.New("the new key is the same as the one in use; secret_key must still hold the old one")
	}
	if err := Rotate(ctx, db, current, key); err != nil || configured != "" {
		return err
	}
	if err := auth.ReplaceKey(dataDir, key); err != nil {
		return err
	}
	_, err = Open(ctx, db, key)
	return err
}

// AbandonKey gives up every sealed value, so that the server starts with whatever key
// it has. It refuses if that key opens the vault.
func AbandonKey(ctx context.Context, place, dataDir, configured string) error {
	db, err := openExisting(ctx, place)
	if err != nil {
		return err
	}
	defer db.Close()
	key, err := auth.LoadKey(configured, dataDir)
	if err != nil {
		return err
	}
	if _, err := Open(ctx, db, key); err == nil {
		return errors.New("the key is not lost: it opens this database, and nothing was changed")
	} else if !errors.Is(err, ErrWrongKey) {
		return err
	}
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM keyrings`)
		return err
	})
}

// CheckKey returns ErrWrongKey if key, which may be nil, would not open the
// database at place. It changes nothing.
func CheckKey(ctx context.Context, place string, key []byte) error {
	db, err := store.Attach(ctx, place)
	if err != nil {
		return err
	}
	defer db.Close()
	return Opens(ctx, db, key)
}

// Opens is CheckKey for a database that is open.
func Opens(ctx context.Context, db store.Querier, key []byte) error {
	if _, _, err := unwrap(ctx, db, key); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil // nothing was ever sealed
}

func openExisting(ctx context.Context, place string) (*store.DB, error) {
	switch state, err := store.Inspect(ctx, place); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", store.Describe(place), err)
	case !state.HasDatabase:
		return nil, fmt.Errorf("there is no database of Sayso's in %s; pass the server's --config or --data", store.Describe(place))
	case state.InUse:
		return nil, fmt.Errorf("%s: %w", store.Describe(place), store.ErrInUse)
	}
	return store.Open(ctx, place)
}
