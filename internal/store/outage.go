package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sayso-voice/sayso/internal/fault"
)

// ErrAway means that the database cannot be reached, did not answer in time, or has no room.
// Nothing was changed, unless the error is also ErrInDoubt.
var ErrAway = &fault.Error{Kind: fault.Unavailable, Message: "the database is unavailable; try again shortly", RetryAfter: time.Second}

// ErrInDoubt means that the database went away during a commit, and stayed away.
// The write may have been stored.
var ErrInDoubt = errors.New("it is not known whether the change was stored")

// outage is ErrAway. Its message is fit for anyone, so it keeps the cause apart.
type outage struct {
	cause error
	again bool // database/sql may repeat the call on another connection
}

func (o outage) Error() string { return ErrAway.Message }

func (o outage) Unwrap() []error {
	if o.again {
		return []error{ErrAway, driver.ErrBadConn}
	}
	return []error{ErrAway}
}

// explain gives an operator the cause of an outage.
func explain(err error) error {
	if o, ok := errors.AsType[outage](err); ok {
		return o.cause
	}
	return explainSQLite(err)
}

// classify turns an error that is no fault of the statement into an outage.
func (c *conn) classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case c.Conn.Conn().IsClosed() && ctx.Err() != nil:
		return ctx.Err()
	case c.Conn.Conn().IsClosed():
		c.lost(err)
		return outage{err, !c.writing && !pgconn.Timeout(err)}
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "25006": // read-only: after a failover, this server is the standby
			if c.writing {
				c.lost(err)
				return outage{cause: err}
			}
		case "57014", "55P03", "40P01", "53100", "53200": // time limit, lock, deadlock, disk, memory
			if log := c.log.Load(); log != nil {
				log.Warn("the database gave up on a statement", "error", err)
			}
			return outage{cause: err}
		}
	}
	return err
}

// lost drops every connection, since the others have most likely gone the same way.
func (p *postgres) lost(cause error) {
	if p.away.Swap(true) {
		return
	}
	for _, pool := range p.pools {
		pool.Reset()
	}
	if log := p.log.Load(); log != nil {
		log.Error("the database is away", "error", cause)
	}
}

func (p *postgres) found() {
	if log := p.log.Load(); p.away.CompareAndSwap(true, false) && log != nil {
		log.Info("the database is back")
	}
}

func (p *postgres) patience() time.Duration {
	if p.away.Load() {
		return awayWait
	}
	return longestWait
}
