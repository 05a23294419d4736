package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/backup"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
	"github.com/sayso-voice/sayso/internal/vault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, why string) func(backup.Summary, error) {
	return func(_ backup.Summary, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("the error is %v, want one with %q", err, why)
		}
	}
}

func at(t *testing.T, place string) config.Config {
	if store.IsPostgres(place) {
		return config.Config{Database: place, Data: filepath.Join(t.TempDir(), "new")}
	}
	return config.Config{Data: place}
}

// upgraded is the released folder as a server leaves it.
func upgraded(t *testing.T) storetest.Contents {
	dir := storetest.ReleasedFolder(t)
	must(0, must(store.Open(t.Context(), dir)).Close())
	return storetest.Dump(t, dir)
}

func zipped(text []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(w.Write(text))
	must(0, w.Close())
	return file.Bytes()
}

func TestRestore(t *testing.T) {
	t.Parallel()
	ctx, want := t.Context(), upgraded(t)
	old, path := config.Config{Data: storetest.ReleasedFolder(t)}, filepath.Join(t.TempDir(), "monday")
	must(backup.Save(ctx, old, path, false))
	for _, name := range []string{path, backup.KeyFile(path)} {
		if mode := must(os.Stat(name)).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
	refused(t, "--replace")(backup.Save(ctx, old, path, false))
	refused(t, "left alone")(backup.Save(ctx, old, filepath.Join(old.Data, "sayso.db"), true))
	refused(t, "has no database")(backup.Save(ctx, config.Config{Data: t.TempDir()}, path, true))
	must(0, os.Remove(path)) // stored apart from its key
	must(backup.Save(ctx, old, path, true))
	must(0, os.WriteFile(path+"-tls.key", []byte("-----BEGIN PRIVATE KEY-----"), 0o600))
	refused(t, "tls.key is left alone")(backup.Save(ctx, old, path+"-tls", true))
	file, key := must(os.ReadFile(path)), must(os.ReadFile(backup.KeyFile(path)))
	text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file)))))
	if bytes.Contains(text, bytes.TrimSpace(key)) {
		t.Error("the backup holds the key")
	}
	edited := func(from, to string) []byte { return zipped(bytes.Replace(text, []byte(from), []byte(to), 1)) }
	flipped := slices.Clone(file)
	flipped[len(flipped)-6] ^= 1

	storetest.OnBoth(t, func(t *testing.T, place string) {
		t.Parallel()
		cfg, options := at(t, place), backup.RestoreOptions{KeyFile: backup.KeyFile(path)}
		restore := func(file []byte) (backup.Summary, error) {
			return backup.Restore(ctx, cfg, bytes.NewReader(file), options)
		}
		must(restore(file)) // of an older format
		must(0, vault.CheckKey(ctx, place, must(auth.ReadKey("", cfg.Data))))
		refused(t, "--replace")(restore(file))

		options.Replace = true
		for why, bad := range map[string][]byte{
			"cut short":          file[:len(file)/2],
			"invalid checksum":   flipped,
			"not a backup":       zipped([]byte("SQLite format 3")),
			"made by `sayso":     nil,
			"from a newer Sayso": edited(`"format":6`, `"format":9999`),
			"threads is not as":  edited(`"title"`, `"title); DROP TABLE threads"`),
		} {
			refused(t, why)(restore(bad))
		}
		storetest.Dump(t, place).Holds(t, want)

		db := must(store.Open(ctx, place))
		refused(t, "server is using it")(restore(file))
		snapshot := backUpWhileWriting(t, cfg, db)
		must(0, db.Close())

		must(0, auth.ReplaceKey(cfg.Data, auth.NewKey()))
		options = backup.RestoreOptions{Replace: true, KeyLost: store.IsPostgres(place)}
		if !options.KeyLost {
			refused(t, "--key-lost")(restore(snapshot))
			options.KeyLost = true
		}
		for must(store.Inspect(ctx, place)).InUse { // PostgreSQL takes a moment to see a connection close
			time.Sleep(10 * time.Millisecond)
		}
		must(restore(snapshot))
		got := storetest.Dump(t, place)
		if len(got["keyrings.wrapped"]) > 0 || len(got["credentials.id"]) != len(want["credentials.id"]) {
			t.Error("without the key, the keyring should go and all else stay")
		}
		if threads, uses := len(got["threads.id"])-len(want["threads.id"]), len(got["lti_keys.id"])-len(want["lti_keys.id"]); threads != uses || threads == 0 {
			t.Errorf("the backup has %d of the first table's new rows and %d of the last's", threads, uses)
		}
	})
}

func TestARestoreToPostgresKeepsAnotherDatabasesKey(t *testing.T) {
	t.Parallel()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "monday")
	must(backup.Save(ctx, config.Config{Data: storetest.ReleasedFolder(t)}, path, false))
	cfg, key := config.Config{Data: storetest.ReleasedFolder(t), Database: services.Postgres(t)}, auth.NewKey()
	must(0, auth.ReplaceKey(cfg.Data, key))
	options := backup.RestoreOptions{KeyFile: backup.KeyFile(path), Replace: true}
	refused(t, "another database's key")(backup.Restore(ctx, cfg, bytes.NewReader(must(os.ReadFile(path))), options))
	if !bytes.Equal(must(auth.ReadKey("", cfg.Data)), key) {
		t.Error("the key of the folder's own database is gone")
	}
}

// backUpWhileWriting adds a row to an early table and one to a late table, again and again.
func backUpWhileWriting(t *testing.T, cfg config.Config, db *store.DB) []byte {
	write := func() {
		must(0, db.WriteFor(t.Context(), "test", func(ctx context.Context, tx *store.Tx) error {
			return tx.ExecAll(ctx, []string{
				`INSERT INTO threads (id, workspace, learner, assistant, created_at) VALUES ($1, '', '', '', 0)`,
				`INSERT INTO lti_keys (id, sealed) VALUES ($1, '')`,
			}, store.NewID())
		}))
	}
	write()
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for ctx.Err() == nil {
			write()
		}
	})
	var file bytes.Buffer
	must(backup.Write(ctx, cfg, &file))
	stop()
	writing.Wait()
	return file.Bytes()
}

func TestAWrongKeyNeverReplacesABackupsKey(t *testing.T) {
	t.Parallel()
	cfg, path := config.Config{Data: storetest.ReleasedFolder(t)}, filepath.Join(t.TempDir(), "monday")
	right := must(os.ReadFile(must(backup.Save(t.Context(), cfg, path, false)).KeyFile))
	must(0, auth.ReplaceKey(cfg.Data, auth.NewKey()))
	if done := must(backup.Save(t.Context(), cfg, path, true)); done.KeyFile != "" || !bytes.Equal(must(os.ReadFile(backup.KeyFile(path))), right) {
		t.Error("the backup was given a key that does not open it")
	}
}

func TestMove(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), config.Config{Data: storetest.ReleasedFolder(t)}
	refused(t, "set database")(backup.Move(ctx, cfg, false))
	cfg.Database = services.Postgres(t)
	db := must(store.Open(ctx, cfg.Data))
	refused(t, "server is using it")(backup.Move(ctx, cfg, false))
	must(0, db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.ExecAll(ctx, []string{`UPDATE tool_calls SET result = $1`}, "half a character: \xe4\xbd")
	}))
	must(0, db.Close())
	want := storetest.Dump(t, cfg.Data)

	must(backup.Move(ctx, cfg, false))
	refused(t, "--replace")(backup.Move(ctx, cfg, false))
	if !maps.EqualFunc(storetest.Dump(t, cfg.Database), want, slices.Equal) {
		t.Error("PostgreSQL does not hold what SQLite did")
	}
}

func TestACopyThatDiffersIsNoticed(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	draft := must(store.NewDraft(ctx, t.TempDir(), 1, false))
	defer draft.Close()
	must(draft.ExecContext(ctx, `CREATE TRIGGER spoil AFTER INSERT ON threads BEGIN UPDATE threads SET seq = 8; END`))
	_, err := draft.Load(ctx, draft.Tables[0], func(yield func([]any, error) bool) { yield([]any{"1", "w", "l", "a", "", int64(7), int64(0)}, nil) })
	refused(t, "differs from its source")(backup.Summary{}, err)
}
