// Package backup copies a whole database: to a file, back from one, or from SQLite
// to PostgreSQL. It holds one row at a time, and takes its tables from the migrations.
package backup

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

// Summary is what was copied.
type Summary struct {
	TakenAt time.Time
	Rows    int64
	KeyFile string // where Save put the data folder's key, if it did
}

// KeyFile is where the key of the backup at path goes. Whoever has only the backup
// can neither read its secrets nor sign a token.
func KeyFile(path string) string { return path + ".key" }

// Write streams a backup of cfg's database, whose servers may be running. It leaves the key out.
func Write(ctx context.Context, cfg config.Config, w io.Writer) (Summary, error) {
	done := Summary{TakenAt: store.Now()}
	snapshot, err := store.OpenSnapshot(ctx, cfg.Store())
	if err != nil {
		return done, err
	}
	defer snapshot.Close()
	err = encode(ctx, w, snapshot, &done)
	return done, err
}

// Save writes a backup to path, and beside it the data folder's key unless secret_key
// is configured. Both are for their owner only, and appear whole or not at all.
func Save(ctx context.Context, cfg config.Config, path string, replace bool) (done Summary, err error) {
	for _, name := range []string{path, KeyFile(path)} {
		if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
			return done, fmt.Errorf("%s is not a plain file; name the file to write", name)
		} else if err == nil && !replace {
			return done, fmt.Errorf("%s exists; choose another name, or pass --replace", name)
		}
	}
	if old, err := os.Open(path); err == nil {
		defer old.Close()
		if _, err := newDecoder(old); errors.Is(err, errForeign) { // such as the database itself
			return done, fmt.Errorf("%s is left alone: %w", path, err)
		}
	}
	if text, err := os.ReadFile(KeyFile(path)); err == nil && cfg.SecretKey == "" && !mayReplaceKey(cfg, path, text) {
		return done, fmt.Errorf("%s is left alone: it is not an earlier backup's key; choose another name", KeyFile(path))
	}
	err = writeFile(path, func(w io.Writer) error {
		if done, err = Write(ctx, cfg, w); err != nil || cfg.SecretKey != "" {
			return err
		}
		key, err := auth.ReadKey("", cfg.Data)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server was given secret_key, and this command was not
		} else if err != nil {
			return err
		}
		if err := vault.CheckKey(ctx, cfg.Store(), key); errors.Is(err, vault.ErrWrongKey) {
			return nil // it would replace an earlier backup's key, which may be the last copy of the right one
		} else if err != nil {
			return err
		}
		done.KeyFile = KeyFile(path)
		return writeFile(done.KeyFile, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, base64.StdEncoding.EncodeToString(key))
			return err
		})
	})
	return done, err
}

// mayReplaceKey tells the key of the backup at path, or a copy of the one in use, from a namesake such as a TLS key.
func mayReplaceKey(cfg config.Config, path string, text []byte) bool {
	key, notKey := auth.ParseKey(string(text), "")
	own, _ := auth.ReadKey("", cfg.Data) // one that cannot be read equals none
	_, noBackup := os.Lstat(path)
	return notKey == nil && (noBackup == nil || slices.Equal(key, own))
}

func writeFile(path string, fill func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".sayso-backup-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return store.Sync(filepath.Dir(path))
}

// RestoreOptions are the choices of a restore.
type RestoreOptions struct {
	Replace bool   // discard the database that is there
	KeyFile string // may hold the backup's key
	KeyLost bool   // give up the stored secrets if no key opens them
}

// Restore makes a backup the database of cfg, whose servers must be stopped. The
// backup may be from either database and any earlier version. If it fails, nothing has changed.
func Restore(ctx context.Context, cfg config.Config, r io.Reader, options RestoreOptions) (done Summary, err error) {
	backup, err := newDecoder(r)
	if err != nil {
		return done, err
	}
	draft, err := store.NewDraft(ctx, cfg.Store(), backup.Format, options.Replace)
	if err != nil {
		return done, err
	}
	defer draft.Close()
	done.TakenAt = backup.TakenAt
	if done.Rows, err = fill(ctx, draft, backup.Rows); err != nil {
		return done, err
	}
	if err := backup.end(); err != nil {
		return done, err
	}
	key, err := findKey(ctx, cfg, draft, options)
	if err != nil {
		return done, err
	}
	if err := draft.Install(ctx); err != nil || key == nil {
		return done, err
	}
	return done, auth.ReplaceKey(cfg.Data, key)
}

// findKey makes sure that the server will start. It returns a key if the data folder must be given one.
func findKey(ctx context.Context, cfg config.Config, draft *store.Draft, options RestoreOptions) ([]byte, error) {
	own, _ := auth.ReadKey(cfg.SecretKey, cfg.Data) // one that cannot be read opens nothing
	if err := vault.Opens(ctx, draft, own); !errors.Is(err, vault.ErrWrongKey) {
		return nil, err
	}
	if text, err := os.ReadFile(options.KeyFile); err == nil {
		key, err := auth.ParseKey(string(text), options.KeyFile)
		switch {
		case err != nil:
			return nil, err
		case vault.Opens(ctx, draft, key) != nil:
		case cfg.SecretKey != "":
			return nil, fmt.Errorf("secret_key is not this backup's key; set it to what %s holds", options.KeyFile)
		case own != nil && servesAnother(ctx, cfg, options.Replace):
			return nil, fmt.Errorf("%s has another database's key, which this backup's would overwrite; pass an empty folder as --data, or set secret_key to what %s holds",
				store.Describe(cfg.Data), options.KeyFile)
		default:
			return key, os.MkdirAll(cfg.Data, 0o700)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !options.KeyLost {
		return nil, errors.New("no key opens this backup's secrets: set secret_key to the key that its server had, " +
			"or name its key file with --key, or pass --key-lost to restore all but the stored secrets")
	}
	_, err := draft.ExecContext(ctx, `DELETE FROM keyrings`)
	return nil, err
}

// servesAnother reports whether the data folder's key may be that of a database which a restore leaves in place.
func servesAnother(ctx context.Context, cfg config.Config, replace bool) bool {
	if cfg.Database == "" {
		return false
	}
	folder, err := store.Inspect(ctx, cfg.Data)
	return !replace || err != nil || folder.HasDatabase
}

// Move copies the data folder's database to cfg.Database, and leaves the folder as
// it is. Its server must be stopped, or what that wrote meanwhile would stay behind.
func Move(ctx context.Context, cfg config.Config, replace bool) (done Summary, err error) {
	if cfg.Database == "" {
		return done, errors.New("set database, or SAYSO_DATABASE, to the PostgreSQL URL to move to")
	}
	if state, err := store.Inspect(ctx, cfg.Data); err == nil && state.HasDatabase {
		held, err := store.Hold(cfg.Data)
		if err != nil {
			return done, fmt.Errorf("%s: %w", store.Describe(cfg.Data), err)
		}
		defer held.Close()
	}
	done.TakenAt = store.Now()
	snapshot, err := store.OpenSnapshot(ctx, cfg.Data)
	if err != nil {
		return done, err
	}
	defer snapshot.Close()
	draft, err := store.NewDraft(ctx, cfg.Database, snapshot.Format, replace)
	if err != nil {
		return done, err
	}
	defer draft.Close()
	if done.Rows, err = fill(ctx, draft, snapshot.Rows); err != nil {
		return done, err
	}
	key, _ := auth.ReadKey(cfg.SecretKey, cfg.Data) // as in findKey
	if err := vault.Opens(ctx, draft, key); err != nil {
		return done, err
	}
	return done, draft.Install(ctx)
}

func fill(ctx context.Context, draft *store.Draft, source func(context.Context, store.Table) store.Rows) (rows int64, _ error) {
	for _, table := range draft.Tables {
		n, err := draft.Load(ctx, table, source(ctx, table))
		if rows += n; err != nil {
			return rows, err
		}
	}
	if err := draft.Upgrade(ctx); err != nil {
		return rows, err
	}
	return rows, disown(ctx, draft)
}

// disown cuts the copy off from the nodes of its source, which may still be running.
// What they were working on then belongs to nobody, and the first server to start closes it.
func disown(ctx context.Context, draft *store.Draft) error {
	if _, err := draft.ExecContext(ctx, `DELETE FROM nodes`); err != nil {
		return err
	}
	tables, err := store.Schema(ctx, store.Format())
	for _, table := range tables {
		if err == nil && slices.Contains(table.Names(), "node") {
			_, err = draft.ExecContext(ctx, `UPDATE `+table.Name+` SET node = '' WHERE node <> ''`)
		}
	}
	return err
}
