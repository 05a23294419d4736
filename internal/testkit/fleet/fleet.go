// Package fleet runs several real Sayso processes as one service, on a real
// PostgreSQL and Redis and behind a real nginx. It needs Linux.
package fleet

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// Options say what to run.
type Options struct {
	Sayso string // the binary
	Nodes int
	// Settings are each node's configuration file, less what makes them one service.
	Settings map[string]any
	// Durable has PostgreSQL sync its commits to disk, which only a measurement needs.
	Durable bool
}

// Fleet is a running service.
type Fleet struct {
	Nodes    []*Node
	Postgres *services.PostgresServer
	Redis    *services.RedisServer
	// DB is for looking at what the API does not show, such as whose a row is.
	DB *sql.DB

	sayso, folder string
	tokens        *auth.Tokens
	proxy         *process
}

// Start starts the nodes together, and waits until all are ready.
func Start(ctx context.Context, o Options) (_ *Fleet, err error) {
	f := &Fleet{sayso: o.Sayso}
	defer func() {
		if err != nil {
			err = f.Close(err)
		}
	}()
	if f.folder, err = os.MkdirTemp("", "sayso-fleet-"); err != nil {
		return nil, err
	}
	if err := f.configure(ctx, o); err != nil {
		return nil, err
	}
	for i := range o.Nodes {
		n := &Node{fleet: f, Name: fmt.Sprint("node-", i+1)}
		if n.listen, err = services.FreeAddress(); err == nil {
			n.link, err = services.FreeAddress()
		}
		if err != nil {
			return nil, err
		}
		n.URL, f.Nodes = "http://"+n.listen, append(f.Nodes, n)
	}
	var starting errgroup.Group
	for _, n := range f.Nodes {
		starting.Go(func() error { return n.Start(ctx) })
	}
	return f, starting.Wait()
}

// configure starts what the nodes share, and writes their configuration file.
func (f *Fleet) configure(ctx context.Context, o Options) (err error) {
	if f.Postgres, err = services.StartPostgres(fmt.Sprint("fsync=", o.Durable)); err != nil {
		return err
	}
	if f.Redis, err = services.StartRedis(); err != nil {
		return err
	}
	database, err := f.Postgres.NewDatabase()
	if err != nil {
		return err
	}
	if f.DB, err = store.Session(ctx, database); err != nil {
		return err
	}
	f.DB.SetMaxIdleConns(0) // so that none outlives a restart of the server
	key := auth.NewKey()
	if f.tokens, err = auth.NewTokens(key); err != nil {
		return err
	}
	settings := map[string]any{"database": database, "redis": f.Redis.URL(), "secret_key": base64.StdEncoding.EncodeToString(key),
		"trusted_proxies": "127.0.0.1", "webrtc": map[string]any{"port": 0}}
	maps.Copy(settings, o.Settings)
	text, err := json.Marshal(settings) // JSON is YAML
	if err != nil {
		return err
	}
	return os.WriteFile(f.file("sayso.yaml"), text, 0o600)
}

func (f *Fleet) file(name string) string { return filepath.Join(f.folder, name) }

// Token signs a learner in on every node.
func (f *Fleet) Token(workspace, user string) string {
	token, _ := f.tokens.Issue(auth.Learner{Workspace: workspace, ID: user}, time.Hour) // a bad token is refused
	return token
}

// NodeOf returns the node that raised a card, which must not have been restarted since.
func (f *Fleet) NodeOf(ctx context.Context, approvalID string) (*Node, error) {
	var link string
	err := f.DB.QueryRowContext(ctx, `SELECT address FROM approvals JOIN nodes ON nodes.id = node WHERE approvals.id = $1`, approvalID).Scan(&link)
	for _, n := range f.Nodes {
		if n.link == link {
			return n, nil
		}
	}
	return nil, fmt.Errorf("no node has approval %s: %w", approvalID, err)
}

// Close kills everything. If something failed, it keeps the logs and adds their place to that.
func (f *Fleet) Close(failure error) error {
	f.proxy.kill()
	for _, n := range f.Nodes {
		n.Kill()
	}
	var errs []error
	if f.DB != nil {
		errs = append(errs, f.DB.Close())
	}
	if f.Redis != nil {
		errs = append(errs, f.Redis.Close())
	}
	if f.Postgres != nil {
		errs = append(errs, f.Postgres.Close())
	}
	if failure != nil {
		return errors.Join(append(errs, fmt.Errorf("%w\nthe logs are in %s", failure, f.folder))...)
	}
	return errors.Join(append(errs, os.RemoveAll(f.folder))...)
}
