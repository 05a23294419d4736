package store_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, place string) *store.DB {
	db := must(store.Open(t.Context(), place))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

func addThread(ctx context.Context, tx *store.Tx, id, workspace string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO threads (id, workspace, learner, assistant, created_at) VALUES ($1, $2, '', '', 0)`, id, workspace)
	return err
}

func threads(t *testing.T, db *store.DB, workspace string) []string {
	return must(store.Texts(t.Context(), db, `SELECT id FROM threads WHERE workspace = $1 AND id < $2 ORDER BY id`, workspace, store.Page{}.Cursor()))
}

func TestBothDatabasesKeepTheContract(t *testing.T) {
	t.Parallel()
	storetest.OnBoth(t, func(t *testing.T, place string) {
		ctx, db := t.Context(), open(t, place)
		beside := must(store.Attach(ctx, place))
		defer beside.Close()

		t.Run("a failed write leaves nothing and wakes nobody", func(t *testing.T) {
			err := db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
				tx.OnCommit(func() { t.Error("a listener was woken") })
				return errors.Join(addThread(ctx, tx, "1", "failed"), addThread(ctx, tx, "1", "failed"))
			})
			if left := threads(t, db, "failed"); err == nil || errors.Is(err, store.ErrAway) || len(left) > 0 {
				t.Errorf("the write gave %v and left %q", err, left)
			}
		})

		t.Run("a write that ignores a failed statement is not acknowledged and lost", func(t *testing.T) {
			err := db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
				_, _ = addThread(ctx, tx, "2", "ignored"), addThread(ctx, tx, "2", "ignored")
				return nil
			})
			if left := threads(t, db, "ignored"); (err == nil) != (len(left) == 1) {
				t.Errorf("the write gave %v and left %q", err, left)
			}
		})

		t.Run("writes are serial across processes", func(t *testing.T) {
			must(0, db.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return addThread(ctx, tx, "3", "serial") }))
			const each = 10
			var writers sync.WaitGroup
			for _, node := range []*store.DB{db, beside} {
				for _, key := range []string{"", "ada", "ada"} {
					writers.Go(func() {
						for range each {
							must(0, node.WriteFor(ctx, key, func(ctx context.Context, tx *store.Tx) error {
								var seq int
								must(0, tx.QueryRowContext(ctx, `SELECT seq FROM threads WHERE id = '3'`).Scan(&seq))
								time.Sleep(time.Millisecond)
								return tx.ExecAll(ctx, []string{`UPDATE threads SET seq = $1 WHERE id = '3'`}, seq+1)
							}))
						}
					})
				}
			}
			writers.Wait()
			var seq int
			if must(0, db.QueryRowContext(ctx, `SELECT seq FROM threads WHERE id = '3'`).Scan(&seq)); seq != 6*each {
				t.Errorf("%d of %d increments were kept", seq, 6*each)
			}
		})

		t.Run("any text comes back as it went in", func(t *testing.T) {
			for _, text := range []string{"\x00", "\uFDD000", "\uFDD0", "\xff", "\xfe", "\uFFFD", "cut \xe4\xbd", "\xef\xb7", "it's \\ 100%", storetest.OddText} {
				id := store.NewID()
				must(0, db.WriteFor(ctx, text, func(ctx context.Context, tx *store.Tx) error { return addThread(ctx, tx, id, text) }))
				if back := must(store.Texts(ctx, db, `SELECT workspace FROM threads WHERE workspace = $1`, text)); !slices.Equal(back, []string{text}) {
					t.Errorf("%q came back as %q", text, back)
				}
			}
		})

		t.Run("ids sort by their bytes, and names lower as ASCII", func(t *testing.T) {
			ids := []string{"0-b", "0a", "10a", "9a", "B", "a"}
			must(0, db.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
				for _, id := range slices.Backward(ids) {
					err = errors.Join(err, addThread(ctx, tx, id, "SORTING"))
				}
				return err
			}))
			if got := threads(t, db, "SORTING"); !slices.Equal(got, ids) {
				t.Errorf("the order is %q, want %q", got, ids)
			}
			if got := must(store.Texts(ctx, db, `SELECT lower(workspace) FROM threads WHERE id = 'a'`)); got[0] != "sorting" {
				t.Errorf("lower gives %q", got)
			}
		})

		t.Run("the embedded pool only reads", func(t *testing.T) {
			_, err := db.ExecContext(ctx, `DELETE FROM threads`)
			wantError(t, err, "only")
		})

		t.Run("a running server shows", func(t *testing.T) {
			if state := must(store.Inspect(ctx, place)); !state.InUse || !state.HasDatabase {
				t.Errorf("the state is %+v", state)
			}
		})

		t.Run("a newer database is refused", func(t *testing.T) {
			must(0, db.Close())
			storetest.MakeNewer(t, place)
			_, err := store.Open(ctx, place)
			wantError(t, err, "format 9999, from a newer Sayso")
			_, err = store.Attach(ctx, place)
			wantError(t, err, "format 9999, from a newer Sayso")
		})
	})
}
