package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// Advisory locks, as the two numbers that name each. A key's lock is (keyLocks, its hash).
const (
	writeLock     = "1935767923, 1" // shared by keyed writes, and held alone by any other
	migrationLock = "1935767923, 2"
	servingLock   = "1935767923, 3" // shared by the connections of running servers
	keyLocks      = "1935767924"
)

const (
	defaultConnections = 20 // of a node: half read and half write
	// longestWait bounds each wait for a turn, a connection, a lock or a statement.
	longestWait = 5 * time.Second
	// awayWait replaces it for a connection while the database is known to be away.
	awayWait = 500 * time.Millisecond
	// A node that stalls in a transaction must give up its locks before others give up waiting.
	longestStall = 4 * time.Second
)

// postgres is what a DB needs beyond its pools to run on PostgreSQL.
type postgres struct {
	pools  []*pgxpool.Pool
	turns  [1024]chan struct{} // by a key's hash, so that one learner waits on one connection
	away   atomic.Bool
	served atomic.Int64 // connections handed out
	log    atomic.Pointer[slog.Logger]
}

// IsPostgres reports whether place is a PostgreSQL URL rather than a data folder.
func IsPostgres(place string) bool {
	return strings.HasPrefix(place, "postgres://") || strings.HasPrefix(place, "postgresql://")
}

// Describe names a place in a message, without its password.
func Describe(place string) string {
	if !IsPostgres(place) {
		return "data folder " + place
	}
	config, err := parseURL(place)
	if err != nil {
		return "database"
	}
	c := config.ConnConfig
	return fmt.Sprintf("database %q at %s", c.Database, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))))
}

func parseURL(address string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(address)
	// A raw @, / or # in a password moves the rest of it to where errors would repeat it.
	if err != nil || strings.Contains(address, "#") || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		if _, reason, found := strings.Cut(fmt.Sprint(err), "`: failed to configure TLS"); found {
			return nil, errors.New("the URL's TLS settings cannot be used" + reason)
		}
		return nil, errors.New("expected a URL such as postgres://user:password@host/name, with any of @ : / ? # % in the password percent-encoded")
	}
	if !strings.Contains(address, "pool_max_conns=") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 3 * time.Second
	}
	config.PingTimeout = time.Second
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 2
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	if _, named := config.ConnConfig.RuntimeParams["application_name"]; !named {
		config.ConnConfig.RuntimeParams["application_name"] = "sayso"
	}
	return config, nil
}

func (db *DB) openPostgres(ctx context.Context, address string) error {
	session, err := openSession(ctx, address)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := migratePostgres(ctx, session); err != nil {
		return err
	}
	if err := db.connect(ctx, address, true); err != nil {
		return err
	}
	return db.writer.PingContext(ctx)
}

// openSession is a Session that stays lost, since a second would lack the locks and settings of the first.
func openSession(ctx context.Context, address string) (*sql.DB, error) {
	var used atomic.Bool
	return Session(ctx, address, stdlib.OptionBeforeConnect(func(context.Context, *pgx.ConnConfig) error {
		if used.Swap(true) {
			return errors.New("the connection to the database was lost")
		}
		return nil
	}))
}

// Session returns one connection with no time limits, apart from the pools: for
// work on the whole database, and for what must never queue behind requests.
func Session(ctx context.Context, address string, options ...stdlib.OptionOpenDB) (*sql.DB, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	session := stdlib.OpenDB(*config.ConnConfig, options...)
	session.SetMaxOpenConns(1)
	var encoding string
	err = session.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), set_config('statement_timeout', '0', false),
		set_config('idle_in_transaction_session_timeout', '0', false)`).Scan(&encoding, new(string), new(string))
	if err == nil && encoding != "UTF8" {
		err = fmt.Errorf("its encoding is %s; create it with ENCODING 'UTF8'", encoding)
	}
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	return session, nil
}

// migratePostgres lets nodes that start together take turns. Its locks end with the session.
func migratePostgres(ctx context.Context, session *sql.DB) error {
	if _, err := session.ExecContext(ctx, `SELECT pg_advisory_lock(`+migrationLock+`)`); err != nil {
		return err
	}
	provider, err := migrator(ctx, goose.DialectPostgres, session)
	if err != nil {
		return err
	}
	if pending, err := provider.HasPending(ctx); err != nil {
		return err
	} else if !pending {
		return dropReceipts(ctx, session)
	}
	// Older nodes may be writing, and would deadlock with a change to several tables.
	if _, err := session.ExecContext(ctx, `SELECT pg_advisory_lock(`+writeLock+`); `+createReceipts); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// connect makes the pools. Reads have their own, since a write may wait for one.
func (db *DB) connect(ctx context.Context, address string, serving bool) (err error) {
	db.postgres = &postgres{}
	for i := range db.postgres.turns {
		db.postgres.turns[i] = make(chan struct{}, 1)
	}
	if db.DB, err = db.postgres.pool(ctx, address, `SET default_transaction_read_only = on`); err != nil {
		return err
	}
	// A decision that was acknowledged survives a power cut, whatever the server's default.
	setup := `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
	if serving {
		setup += `; SELECT pg_advisory_lock_shared(` + servingLock + `)`
	}
	db.writer, err = db.postgres.pool(ctx, address, setup)
	return err
}

func (p *postgres) pool(ctx context.Context, address, setup string) (*sql.DB, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	config.MaxConns, config.MinConns = max(config.MaxConns/2, 2), 1
	config.HealthCheckPeriod = longestWait // how soon an idle server holds servingLock again
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		conn.PgConn().CustomData()[connectionID] = rand.Text()
		_, err := conn.Exec(ctx, fmt.Sprintf(`SET statement_timeout = %d; SET idle_in_transaction_session_timeout = %d; SET jit = off; %s`,
			longestWait.Milliseconds(), longestStall.Milliseconds(), setup))
		return err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	p.pools = append(p.pools, pool)
	db := sql.OpenDB(connector{stdlib.GetPoolConnector(pool), pool, p})
	db.SetMaxIdleConns(0) // the pool beneath keeps them
	return db, nil
}
