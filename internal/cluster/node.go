// Package cluster makes several processes one service. The database says who is
// alive and who holds what, Redis wakes listeners, and nodes ask each other
// directly for what lives in one node's memory.
//
// A process that runs alone is a Node too. It holds every lease and has nobody
// to ask, so its callers need no second code path.
package cluster

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// ErrExpelled is why a node's work stops once the others have taken it for dead.
var ErrExpelled = fault.New(fault.Unavailable, "The server lost touch with the rest of the service.")

// Timing is how quickly nodes judge each other. The zero value is the default.
type Timing struct {
	Beat time.Duration
	// Silence is how many beats a node may miss before it is dead.
	Silence int
}

// Options are what a Node is built from.
type Options struct {
	Config config.Config
	Key    []byte
	DB     *store.DB
	// Bus must not be in use yet.
	Bus    *bus.Bus
	Timing Timing
	Log    *slog.Logger
}

// Node is this process, as one of those that share a database.
type Node struct {
	db      *store.DB
	bus     *bus.Bus
	log     *slog.Logger
	timing  Timing
	self    member
	closers []func(context.Context, *store.Tx, string) error

	// heart is a connection of the heartbeat's own, which never queues behind
	// requests. It is nil on SQLite, where the data folder's lock keeps others out.
	heart *sql.DB
	// These are nil on a node that runs alone.
	redis io.Closer // see Redis
	relay *bus.Relay
	link  *link

	term    atomic.Pointer[term]
	inTouch atomic.Bool // the last heartbeat was stored
	peers   peers
	leases  leases

	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup
	started bool
}

// term is one unbroken membership.
type term struct {
	ctx context.Context
	end context.CancelCauseFunc
}

// Alone returns the node of a process that has its database to itself.
func Alone(db *store.DB) *Node {
	n := &Node{db: db, log: slog.New(slog.DiscardHandler), timing: Timing{Beat: time.Second, Silence: 8}}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.term.Store(&term{ctx: context.Background()})
	n.inTouch.Store(true)
	return n
}

// New prepares a node, and refuses one that cannot work with those already
// running. It takes part from Start until Close.
func New(ctx context.Context, o Options) (_ *Node, err error) {
	n := Alone(o.DB)
	if o.Config.Database == "" {
		return n, nil
	}
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	n.self = member{ID: store.NewID(), Service: serviceOf(o.Key), Declared: digestOf(o.Config.Workspaces, o.Key)}
	n.bus, n.log = o.Bus, o.Log.With("node", n.self.ID)
	n.timing = Timing{Beat: cmp.Or(o.Timing.Beat, n.timing.Beat), Silence: cmp.Or(o.Timing.Silence, n.timing.Silence)}
	n.beginTerm()
	if n.heart, err = store.Session(ctx, o.Config.Database); err != nil {
		return nil, err
	}
	if o.Config.Redis != "" {
		if n.redis, err = OpenRedis(o.Config.Redis); err != nil {
			return nil, err
		}
		n.relay = bus.NewRelay(o.Bus, Redis(n), n.RedisKey(""), n.log)
		if n.link, err = n.openLink(ctx, o.Config, o.Key); err != nil {
			return nil, err
		}
	}
	return n, n.outwaitRivals(ctx)
}

// ID is what the rows that this process works on carry. It is "" on SQLite.
func (n *Node) ID() string { return n.self.ID }

// Several reports whether there may be other nodes.
func (n *Node) Several() bool { return n.link != nil }

// RedisUp reports whether Redis answers, so that callers need not wait to learn that it does not.
func (n *Node) RedisUp() bool { return n.relay != nil && n.relay.Up() }

// RedisKey keeps a name apart from those of other services on the same Redis.
func (n *Node) RedisKey(name string) string { return "sayso:" + n.self.Service + ":" + name }

// InTouch reports whether the node is a member, and reached the database at its last heartbeat.
func (n *Node) InTouch() bool { return n.inTouch.Load() }

// Term ends, with ErrExpelled, when the node learns that the others took it for
// dead and closed its rows. Work on such rows runs under it. The node then joins again, for a new term.
func (n *Node) Term() context.Context { return n.term.Load().ctx }

func (n *Node) beginTerm() {
	ctx, end := context.WithCancelCause(context.Background())
	n.term.Store(&term{ctx, end})
}

// Start closes what nobody is working on any more, and joins the other nodes.
// public serves the requests that they Forward.
func (n *Node) Start(ctx context.Context, public http.Handler) error {
	if err := n.join(ctx); err != nil || n.heart == nil {
		return err
	}
	n.started = true
	if n.Several() {
		n.work.Go(func() { n.link.serve(public) })
		n.work.Go(func() { n.relay.Run(n.ctx) })
		n.work.Go(n.watchPulses)
		n.log.Info("joined the service", "address", n.self.Address)
	}
	n.work.Go(n.keepBeating)
	return nil
}

// Close leaves the service. The node's conversations should have ended.
func (n *Node) Close() {
	n.cancel()
	if n.link != nil {
		n.link.close()
	}
	n.work.Wait()
	if n.started && n.inTouch.Swap(false) {
		if err := n.db.Write(n.ctx, func(ctx context.Context, tx *store.Tx) error { return n.bury(ctx, tx, n.ID()) }); err != nil {
			n.log.Warn("could not sign off; the other nodes will close what this one left open", "error", err)
		}
	}
	if n.redis != nil {
		_ = n.redis.Close()
	}
	if n.heart != nil {
		_ = n.heart.Close()
	}
}

func derive(key []byte, purpose string, size int) []byte {
	derived, _ := hkdf.Key(sha256.New, key, nil, "sayso "+purpose, size) // fails only for a huge size
	return derived
}

func serviceOf(key []byte) string { return hex.EncodeToString(derive(key, "service", 6)) }
