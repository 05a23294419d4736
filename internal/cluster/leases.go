package cluster

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// retryAfter is the pause before a busy lease or an unreachable node is tried again.
const retryAfter = 50 * time.Millisecond

// Lease is a node's sole right to something. It lasts until it is released or its node dies.
type Lease struct {
	// Term is the node's term in which the lease is good.
	Term    context.Context
	Release func()
}

// leases counts the users of each of this node's leases. They share one row.
type leases struct {
	mu     sync.Mutex
	byName map[string]*holding
	// leftover rows may still be in the database, which failed as they were taken or given back.
	leftover map[string]bool
}

type holding struct {
	users  int             // those who hold it or are asking for it; under leases.mu
	turn   chan struct{}   // held while the row is changed, and guards the rest
	stored bool            // the row may be there
	term   context.Context // in which it certainly is
}

func (l *leases) enter(name string) *holding {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName, l.leftover = map[string]*holding{}, map[string]bool{}
	}
	h := l.byName[name]
	if h == nil {
		h = &holding{turn: make(chan struct{}, 1)}
		l.byName[name] = h
	}
	h.users++
	return h
}

// Acquire takes a lease for this node, or else says which node holds it. It keeps
// other nodes out; callers on this one share it.
func (n *Node) Acquire(ctx context.Context, name string) (_ Lease, holder string, err error) {
	lease := Lease{Term: n.Term(), Release: func() {}}
	if !n.Several() {
		return lease, "", nil
	}
	h := n.leases.enter(name)
	h.turn <- struct{}{}
	if h.term != lease.Term {
		err = n.db.WriteFor(ctx, name, func(ctx context.Context, tx *store.Tx) error {
			if err := n.Fence(ctx, tx); err != nil {
				return err
			}
			err := tx.QueryRowContext(ctx, `INSERT INTO leases (name, node) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET node = leases.node RETURNING COALESCE(NULLIF(node, $2), '')`, name, n.ID()).Scan(&holder)
			h.stored = h.stored || err == nil && holder == "" // even if the commit's answer is lost
			return err
		})
	}
	if err == nil && holder == "" {
		h.term = lease.Term
	}
	<-h.turn
	if err != nil || holder != "" {
		n.release(name, h)
		return Lease{}, holder, err
	}
	lease.Release = sync.OnceFunc(func() { n.release(name, h) })
	return lease, "", nil
}

// release gives the row back if nobody else on this node uses it.
func (n *Node) release(name string, h *holding) {
	l := &n.leases
	h.turn <- struct{}{}
	defer func() { <-h.turn }()
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.users == 1 && (h.stored || l.leftover[name]) {
		l.mu.Unlock()
		err := n.db.WriteFor(n.ctx, name, func(ctx context.Context, tx *store.Tx) error {
			_, err := tx.ExecContext(ctx, `DELETE FROM leases WHERE name = $1 AND node = $2`, name, n.ID())
			return err
		})
		l.mu.Lock()
		if h.term, h.stored, l.leftover[name] = nil, false, true; err == nil {
			delete(l.leftover, name)
		}
	}
	if h.users--; h.users == 0 {
		delete(l.byName, name)
	}
}

func (n *Node) returnLeftovers() {
	n.leases.mu.Lock()
	names := slices.Collect(maps.Keys(n.leases.leftover))
	n.leases.mu.Unlock()
	for _, name := range names {
		if n.InTouch() && n.ctx.Err() == nil {
			n.release(name, n.leases.enter(name))
			n.bus.Wake(name)
		}
	}
}

// Holder returns the other node that holds a lease, or "".
func (n *Node) Holder(ctx context.Context, name string) (holder string, err error) {
	if !n.Several() {
		return "", nil
	}
	err = n.db.QueryRowContext(ctx, `SELECT node FROM leases WHERE name = $1 AND node <> $2`, name, n.ID()).Scan(&holder)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return holder, err
}

// Lock waits for a lease that others hold only briefly.
func (n *Node) Lock(ctx context.Context, name string) (unlock func(), _ error) {
	for giveUp := time.Now().Add(patience); ; {
		lease, holder, err := n.Acquire(ctx, name)
		if err != nil || holder == "" {
			return lease.Release, err
		}
		if time.Now().After(giveUp) || !wake.After(ctx, retryAfter) {
			return nil, ErrNoAnswer
		}
	}
}

// signpostTime bounds each wait for Redis, since asking the other nodes works too.
const signpostTime = 250 * time.Millisecond

// Signpost is a lease in Redis, on something that only this node can have. It saves
// asking every node, and may be lost at any time. It lasts until remove, or for lifetime.
func (n *Node) Signpost(name string, lifetime time.Duration) (remove func()) {
	n.tryRedis(n.ctx, func(ctx context.Context) { Redis(n).Set(ctx, n.RedisKey(name), n.ID(), lifetime) })
	return func() { n.tryRedis(n.ctx, func(ctx context.Context) { Redis(n).Del(ctx, n.RedisKey(name)) }) }
}

// Locate returns the other node that has a Signpost, or "" if none is known to.
func (n *Node) Locate(ctx context.Context, name string) (node string) {
	n.tryRedis(ctx, func(ctx context.Context) { node = Redis(n).Get(ctx, n.RedisKey(name)).Val() })
	if node == n.ID() {
		return ""
	}
	return node
}

func (n *Node) tryRedis(ctx context.Context, try func(context.Context)) {
	if n.RedisUp() {
		ctx, cancel := context.WithTimeout(ctx, signpostTime)
		defer cancel()
		try(ctx)
	}
}
