package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

func TestNodesThatStartTogetherMigrateOnceAndWriteTogether(t *testing.T) {
	t.Parallel()
	place, nodes := services.Postgres(t), make([]*store.DB, 3)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() { nodes[i] = open(t, place) })
	}
	starting.Wait()
	if twice := must(store.Texts(t.Context(), nodes[0], `SELECT version_id FROM goose_db_version GROUP BY 1 HAVING COUNT(*) > 1`)); len(twice) > 0 {
		t.Errorf("migrations %q ran twice", twice)
	}
	// The inner write ends only if the outer one does not hold it up.
	must(0, nodes[0].WriteFor(t.Context(), "ada", func(ctx context.Context, _ *store.Tx) error {
		return nodes[1].WriteFor(ctx, "bob", func(ctx context.Context, tx *store.Tx) error { return addThread(ctx, tx, "1", "w") })
	}))
}

func TestNoErrorShowsThePassword(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(services.Postgres(t)))
	for _, c := range []struct{ place, want string }{
		{"postgres://sayso:SECRET@" + address.Host + address.Path, "password authentication failed"},
		{"postgres://sayso@" + address.Host + address.Path + "?password=SECRET&sslmode=sometimes", "TLS"},
		{"postgres://sayso:SECRET%zz@" + address.Host, "percent-encoded"},
		{"postgres://sayso:a/SECRET@" + address.Host + address.Path, "percent-encoded"},
		{"postgres://sayso:a#SECRET@" + address.Host + ":x", "percent-encoded"},
		{strings.Replace(address.String(), address.Path, "/absent", 1), `database "absent" does not exist`},
	} {
		_, err := store.Open(t.Context(), c.place)
		if wantError(t, err, c.want); strings.Contains(err.Error(), "SECRET") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestAnOutageIsAQuickFaultThatPasses(t *testing.T) {
	t.Parallel()
	server := must(services.StartPostgres("fsync=off"))
	defer server.Close()
	ctx, db := t.Context(), open(t, must(server.NewDatabase()))
	var log strings.Builder
	db.ReportTo(slog.New(slog.NewTextHandler(&log, nil)))
	add := func(id string) error {
		return db.WriteFor(ctx, "ada", func(ctx context.Context, tx *store.Tx) error { return addThread(ctx, tx, id, "w") })
	}

	must(0, errors.Join(add("1"), db.PingContext(ctx), server.Restart(), add("2"))) // on connections that have died
	must(0, server.Stop())
	began := time.Now()
	for _, err := range []error{add("3"), db.PingContext(ctx), db.QueryRowContext(ctx, `SELECT 1`).Scan(new(int))} {
		if !errors.Is(err, store.ErrAway) || err.Error() != store.ErrAway.Message {
			t.Errorf("the error is %v, want only ErrAway", err)
		}
	}
	if took := time.Since(began); took > 4*time.Second {
		t.Errorf("three faults took %v", took)
	}
	must(0, errors.Join(server.Start(), add("4"), server.Kill(), server.Start(), add("5")))
	if got := threads(t, db, "w"); !slices.Equal(got, []string{"1", "2", "4", "5"}) {
		t.Errorf("the database holds %q", got)
	}
	if text := log.String(); !strings.Contains(text, "is away") || !strings.Contains(text, "is back") || strings.Contains(text, server.Password) {
		t.Errorf("the log is:\n%s", text)
	}
}

func TestAQueueForConnectionsIsNoOutage(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(services.Postgres(t)))
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&pool_max_conns=4", "&") // two of them read
	synctest.Test(t, func(t *testing.T) {
		ctx, db := t.Context(), open(t, address.String())
		var log strings.Builder
		db.ReportTo(slog.New(slog.NewTextHandler(&log, nil)))
		for range 2 {
			defer must(db.Conn(ctx)).Close()
		}
		if err := db.PingContext(ctx); !errors.Is(err, store.ErrAway) {
			t.Errorf("a read with no connection free ended in %v", err)
		}
		if log.Len() > 0 {
			t.Errorf("the queue was taken for an outage: %s", &log)
		}
	})
}

func TestACommitWithNoAnswerIsLookedUp(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(services.Postgres(t)))
	line := newLine(t, address.Host)
	address.Host = line.Addr().String()
	db := open(t, address.String())
	for _, arrives := range []bool{true, false} {
		id, runs, woken := store.NewID(), 0, false
		line.cut.Store(&arrives)
		err := db.WriteFor(t.Context(), "ada", func(ctx context.Context, tx *store.Tx) error {
			runs++
			tx.OnCommit(func() { woken = true })
			return addThread(ctx, tx, id, id)
		})
		stored := len(threads(t, db, id)) == 1
		if line.cut.Load() != nil || runs != 1 || stored != arrives || woken != arrives || errors.Is(err, store.ErrAway) == arrives || errors.Is(err, store.ErrInDoubt) {
			t.Errorf("a commit that arrives (%v) ran %d times and gave %v; stored: %v; woke listeners: %v", arrives, runs, err, stored, woken)
		}
	}
}

// line leads to a server. Once cut is set it breaks at the next COMMIT, which it passes on if that is true.
type line struct {
	net.Listener
	cut atomic.Pointer[bool]
}

func newLine(t *testing.T, server string) *line {
	l := &line{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	var running sync.WaitGroup
	t.Cleanup(func() { _ = l.Close(); running.Wait() })
	running.Go(func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far := must(net.Dial("tcp", server))
			running.Go(func() { _, _ = io.Copy(near, far); _, _ = near.Close(), far.Close() })
			running.Go(func() { l.forward(near, far); _ = far.(*net.TCPConn).CloseWrite() })
		}
	})
	return l
}

func (l *line) forward(near, far net.Conn) {
	for buffer := make([]byte, 1<<16); ; {
		n, err := near.Read(buffer)
		if err != nil {
			return
		}
		if arrives := l.cut.Load(); arrives != nil && bytes.HasSuffix(buffer[:n], []byte("COMMIT\x00")) {
			l.cut.Store(nil)
			if _ = near.Close(); !*arrives {
				return
			}
		}
		_, _ = far.Write(buffer[:n])
	}
}
