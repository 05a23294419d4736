package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// connector wraps pgx so that no caller has to know which database it has: waits
// are bounded, any text can be stored, and an outage is ErrAway.
type connector struct {
	driver.Connector
	pool *pgxpool.Pool
	*postgres
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	wait, served := c.patience(), c.served.Load()
	bounded, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	inner, err := c.Connector.Connect(bounded)
	switch stat := c.pool.Stat; {
	case err == nil:
		c.served.Add(1)
		c.found()
		return &conn{Conn: inner.(*stdlib.Conn), postgres: c.postgres}, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case bounded.Err() != nil && wait < c.patience(): // the database came back meanwhile
		return c.Connect(ctx)
	// A long queue is no outage. Taking it for one would drop every connection, and lengthen the queue.
	case bounded.Err() != nil && (c.served.Load() != served || stat().AcquiredConns() == stat().MaxConns()):
		return nil, outage{cause: errors.New("every connection is in use")}
	default:
		c.lost(err)
		return nil, outage{cause: err}
	}
}

func (c connector) Close() error {
	c.pool.Close()
	return nil
}

type conn struct {
	*stdlib.Conn
	*postgres
	writing bool
}

// bound outlasts the server's own time limit, so only a server that is away meets it.
func bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, longestWait+time.Second)
}

func (c *conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = driver.DefaultParameterConverter.ConvertValue(arg.Value)
	if text, ok := arg.Value.(string); ok {
		arg.Value = escape(text)
	}
	return err
}

func (c *conn) Ping(ctx context.Context) error {
	_, err := c.ExecContext(ctx, "-- ping", nil)
	return err
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	bounded, cancel := bound(ctx)
	defer cancel()
	result, err := c.Conn.ExecContext(bounded, query, args)
	return result, c.classify(ctx, err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	bounded, cancel := bound(ctx)
	inner, err := c.Conn.QueryContext(bounded, query, args)
	if err != nil {
		cancel()
		return nil, c.classify(ctx, err)
	}
	return rows{inner, cancel, func(err error) error { return c.classify(ctx, err) }}, nil
}

type rows struct {
	driver.Rows
	cancel   context.CancelFunc
	classify func(error) error
}

func (r rows) Next(columns []driver.Value) error {
	if err := r.Rows.Next(columns); err != nil {
		return r.classify(err)
	}
	for i, column := range columns {
		if text, ok := column.(string); ok {
			columns[i] = unescape(text)
		}
	}
	return nil
}

func (r rows) Close() error {
	defer r.cancel()
	return r.classify(r.Rows.Close())
}
