package cluster

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

const (
	// queryTime bounds what is asked of a database that may be hanging. It is well short of a node's silence.
	queryTime = 3 * time.Second
	// shortSilence is enough for a node whose port also refuses connections: its process is gone.
	shortSilence = 3
	// mostSkew is how far a clock may be off before deadlines and the order of messages suffer.
	mostSkew = 2 * time.Second
)

// sighting is a member, and for how many of this node's beats it has missed its own.
type sighting struct {
	member
	silent int
}

// heartbeat is what the beating goroutine remembers. Silence is counted in this
// node's own stored beats, never by a clock. So a time in which the database was
// away, or this process was paused, counts against nobody.
type heartbeat struct {
	*Node
	seen map[string]sighting
	// shaky counts down the beats after an outage, in which the others may still be reconnecting.
	shaky  int
	skewed bool
}

// round is what a beat found.
type round struct {
	others []sighting
	shaky  bool
}

func (n *Node) keepBeating() {
	// Whatever can be slow happens beside the beat.
	rounds := make(chan round)
	defer close(rounds)
	n.work.Go(func() {
		greeted := map[string]bool{}
		for r := range rounds {
			greeted = n.tidy(r, greeted)
		}
	})
	h := &heartbeat{Node: n}
	for ok := true; ok; ok = wake.After(n.ctx, n.timing.Beat) {
		n.pulse()
		r, err := h.beat()
		// A row with no term is from a join that was stored, but reported a failure.
		if errors.Is(err, ErrExpelled) || err == nil && n.Term().Err() != nil {
			err = h.rejoin()
		}
		switch was := n.inTouch.Swap(err == nil); {
		case n.ctx.Err() != nil:
			n.inTouch.Store(was)
		case err != nil:
			n.heart.SetMaxIdleConns(0) // after a failover it may be connected to the standby
			n.heart.SetMaxIdleConns(1)
			if h.seen, h.shaky = nil, n.timing.Silence; was {
				n.log.Error("this node's heartbeat cannot be stored; calls go on, and no tool runs", "error", err)
			}
		case !was:
			n.log.Info("this node's heartbeat is stored again")
		default:
			select {
			case rounds <- r:
			default:
			}
		}
	}
}

func (h *heartbeat) beat() (round, error) {
	ctx, cancel := context.WithTimeout(h.ctx, queryTime)
	defer cancel()
	var clock time.Time
	began := time.Now()
	err := h.heart.QueryRowContext(ctx, `UPDATE nodes SET beat = beat + 1 WHERE id = $1 RETURNING clock_timestamp()`, h.ID()).Scan(&clock)
	if errors.Is(err, sql.ErrNoRows) {
		return round{}, ErrExpelled
	} else if err != nil {
		return round{}, err
	}
	skewed := began.Sub(clock) > mostSkew || time.Until(clock) > mostSkew
	if skewed && !h.skewed {
		h.log.Warn("this node's clock differs from the database's; keep both set with NTP", "by", time.Since(clock).Round(time.Second))
	}
	h.skewed = skewed
	members, err := readMembers(ctx, h.heart)
	if err != nil {
		return round{}, err
	}
	h.peers.update(members, h.ID(), began)

	h.shaky = max(h.shaky-1, 0)
	r, seen := round{shaky: h.shaky > 0}, map[string]sighting{}
	for _, m := range members {
		now := sighting{member: m}
		if before := h.seen[m.ID]; before.member == m {
			now.silent = before.silent + 1
		}
		if seen[m.ID] = now; m.ID != h.ID() {
			r.others = append(r.others, now)
		}
	}
	h.seen = seen
	return r, nil
}

// rejoin stops all that the node was doing, since its rows have been closed, and starts afresh.
func (h *heartbeat) rejoin() error {
	if h.Term().Err() == nil {
		h.log.Error("the other nodes took this one for dead; its conversations end, and it joins again")
	}
	h.inTouch.Store(false)
	h.term.Load().end(ErrExpelled)
	h.seen = nil
	if err := h.join(h.ctx); err != nil {
		return err
	}
	h.beginTerm()
	return nil
}

// tidy buries the dead, greets the new, and gives back leases that are left over.
// It returns the nodes that have been greeted.
func (n *Node) tidy(r round, before map[string]bool) (greeted map[string]bool) {
	greeted = map[string]bool{}
	var all sync.WaitGroup
	for _, other := range r.others {
		greeted[other.ID] = true
		all.Go(func() {
			switch {
			case other.silent >= n.timing.Silence, other.silent >= shortSilence && !r.shaky && errors.Is(n.knock(other.ID), syscall.ECONNREFUSED):
				n.reap(other.member)
			case !before[other.ID]:
				n.greet(other.member)
			}
		})
	}
	all.Wait()
	n.returnLeftovers()
	return greeted
}

// greet tells the operator early what would otherwise show as a failed request.
func (n *Node) greet(other member) {
	if err := n.knock(other.ID); err != nil && n.ctx.Err() == nil {
		n.log.Warn("another node cannot be reached; if it is running, open its port to this one, or set its node.listen and node.address",
			"other", other.ID, "address", other.Address, "error", err)
	}
	if other.Declared != n.self.Declared {
		n.log.Warn("another node's configuration file declares different workspaces; each follows its own until all have the same", "other", other.ID)
	}
}

// reap buries a node, unless it has just beaten after all or another was quicker.
func (n *Node) reap(dead member) {
	err := n.db.Write(n.ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := n.Fence(ctx, tx); err != nil {
			return err
		}
		if err := tx.QueryRowContext(ctx, `DELETE FROM nodes WHERE id = $1 AND beat = $2 RETURNING 1`, dead.ID, dead.Beat).Scan(new(int)); err != nil {
			return err
		}
		return n.bury(ctx, tx, dead.ID)
	})
	if err == nil {
		n.log.Warn("a node is dead; its cards are cancelled, and the outcome of its running tools is unknown", "other", dead.ID)
	} else if !errors.Is(err, sql.ErrNoRows) {
		n.log.Error("a dead node's work could not be closed yet", "other", dead.ID, "error", err)
	}
}
