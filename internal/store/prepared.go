package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"modernc.org/sqlite"
)

// mostPrepared bounds the statements that a connection keeps.
const mostPrepared = 256

// openPreparing opens a SQLite pool whose connections keep their statements, as pgx's do.
// Parsing one takes longer than running most.
func openPreparing(source string) (*sql.DB, error) {
	inner, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparingConnector{inner}), nil
}

type preparingConnector struct{ driver.Connector }

func (c preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{inner.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn is used by one goroutine at a time, as every driver.Conn is.
type preparingConn struct {
	sqliteConn
	idle map[string]statement // one whose rows are open is not here, so a query can be nested in itself
}

func (c *preparingConn) take(ctx context.Context, query string) (statement, error) {
	if s, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return s, nil
	}
	s, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.(statement), nil
}

// release keeps s unless its use failed, and returns that failure.
func (c *preparingConn) release(query string, s statement, failure error) error {
	if failure != nil || c.idle[query] != nil {
		_ = s.Close() // it could only repeat the failure
		return failure
	}
	if len(c.idle) == mostPrepared {
		c.forget()
	}
	c.idle[query] = s
	return nil
}

func (c *preparingConn) forget() {
	for _, s := range c.idle {
		_ = s.Close() // it has been reset, so it has nothing to report
	}
	clear(c.idle)
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	return result, c.release(query, s, err)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, c.release(query, s, err)
	}
	return preparedRows{rows, func(err error) error { return c.release(query, s, err) }}, nil
}

func (c *preparingConn) Close() error {
	c.forget()
	return c.sqliteConn.Close()
}

type preparedRows struct {
	driver.Rows
	release func(error) error
}

func (r preparedRows) Close() error { return r.release(r.Rows.Close()) }
