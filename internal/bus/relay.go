package bus

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sayso-voice/sayso/internal/wake"
)

const (
	// outboxSize is how many signals may wait for Redis. Beyond it they are lost, and counted.
	outboxSize = 8192
	// A connection is pinged this often, and given up after three silent intervals.
	pingEvery   = time.Second
	redialAfter = 200 * time.Millisecond
	// greeting is a topic that nobody sends to. Its confirmation shows that a connection works.
	greeting = "\x00"
)

// Relay carries a bus's signals to and from other nodes, on one Redis channel for
// each topic. It promises no delivery: Lost says when others must Poll.
type Relay struct {
	bus    *Bus
	run    func(context.Context)
	prefix string
	origin string // begins each payload, so that a node knows its own
	log    *slog.Logger

	outbox chan signal
	lost   atomic.Uint64
	up     atomic.Bool

	mu      sync.Mutex
	unsure  map[string]struct{} // topics that have gained their first listener or lost their last
	changed chan struct{}
}

// signal is a wake-up if it has no message.
type signal struct {
	topic   string
	message []byte
}

// NewRelay joins b, which must not be in use yet, to every bus with the same
// Redis and prefix. It works while Run does.
func NewRelay(b *Bus, client redis.UniversalClient, prefix string, log *slog.Logger) *Relay {
	b.relay = &Relay{bus: b, prefix: prefix, origin: rand.Text()[:12], log: log,
		outbox: make(chan signal, outboxSize), unsure: map[string]struct{}{}, changed: make(chan struct{}, 1)}
	b.relay.run = (&line{b.relay, client}).run
	return b.relay
}

// Up reports whether this node hears from Redis.
func (r *Relay) Up() bool { return r.up.Load() }

// Lost grows whenever a signal from this node may not have reached Redis.
func (r *Relay) Lost() uint64 { return r.lost.Load() }

// Run relays until ctx ends.
func (r *Relay) Run(ctx context.Context) { r.run(ctx) }

// line is the part of a Relay that talks to Redis. No exported type may lead to go-redis's:
// the compiler would wrap its thousands of methods in each package that uses that type, for 3 s each.
type line struct {
	*Relay
	client redis.UniversalClient
}

func (r *line) run(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { r.publish(ctx) })
	for first := true; ; first = false {
		err := r.listen(ctx)
		if wasUp := r.up.Swap(false); ctx.Err() == nil && (wasUp || first) {
			r.log.Warn("Redis is away; until it returns, this node polls the database", "error", err)
		}
		select {
		case <-time.After(redialAfter):
		case <-ctx.Done():
			return
		}
	}
}

// send never waits. r may be nil.
func (r *Relay) send(topic string, message []byte) {
	if r == nil || topic == "" {
		return
	}
	select {
	case r.outbox <- signal{topic, message}:
	default:
		r.lost.Add(1)
	}
}

// publish sends whatever has gathered in one round trip, in order.
func (r *line) publish(ctx context.Context) {
	for {
		var batch []signal
		select {
		case first := <-r.outbox:
			batch = append(batch, first)
		case <-ctx.Done():
			return
		}
		for range len(r.outbox) {
			batch = append(batch, <-r.outbox)
		}
		if err := r.publishAll(ctx, batch); err != nil {
			r.lost.Add(1)
		}
	}
}

func (r *line) publishAll(ctx context.Context, batch []signal) (err error) {
	var server redis.Cmdable = r.client
	// A Cluster's client would send each message through any server, and so out of order.
	if shards, ok := r.client.(*redis.ClusterClient); ok {
		defer func() {
			if err != nil {
				shards.ReloadState(ctx)
			}
		}()
		if server, err = shards.MasterForKey(ctx, r.origin); err != nil {
			return err
		}
	}
	_, err = server.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, s := range batch {
			pipe.Publish(ctx, r.prefix+s.topic, r.origin+string(s.message))
		}
		return nil
	})
	return err
}

// reconsider has the subscription to a topic brought up to date. r may be nil.
func (r *Relay) reconsider(topic string) {
	if r == nil || topic == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsure[topic] = struct{}{}
	wake.Signal(r.changed)
}

// channels says what to start and stop listening to. With afresh, nothing is listened to yet.
func (r *Relay) channels(afresh bool) (wanted, unwanted []string) {
	r.bus.mu.RLock()
	defer r.bus.mu.RUnlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	topics := slices.Collect(maps.Keys(r.unsure))
	if clear(r.unsure); afresh {
		topics, wanted = slices.Collect(maps.Keys(r.bus.topics)), []string{r.prefix + greeting}
	}
	for _, topic := range topics {
		if r.bus.topics[topic] != nil {
			wanted = append(wanted, r.prefix+topic)
		} else {
			unwanted = append(unwanted, r.prefix+topic)
		}
	}
	return wanted, unwanted
}

// listen keeps one connection's subscriptions in step with the bus, until it fails.
func (r *line) listen(ctx context.Context) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	conn := r.client.Subscribe(ctx)
	defer conn.Close()
	wanted, _ := r.channels(true)
	err := conn.Subscribe(ctx, wanted...)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	reading.Go(func() { failed <- r.read(ctx, conn) })
	ping := time.NewTicker(pingEvery)
	defer ping.Stop()
	for err == nil {
		select {
		case <-r.changed:
			wanted, unwanted := r.channels(false)
			if len(wanted) > 0 {
				err = conn.Subscribe(ctx, wanted...)
			}
			if len(unwanted) > 0 && err == nil {
				err = conn.Unsubscribe(ctx, unwanted...)
			}
		case <-ping.C:
			err = conn.Ping(ctx)
		case err = <-failed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (r *line) read(ctx context.Context, conn *redis.PubSub) error {
	for {
		received, err := conn.ReceiveTimeout(ctx, 3*pingEvery)
		if err != nil {
			return err
		}
		if !r.up.Swap(true) {
			r.log.Info("Redis is connected")
		}
		switch m := received.(type) {
		case *redis.Subscription:
			// The listener may have read the database before Redis knew of it.
			if m.Kind == "subscribe" {
				r.bus.wakeHere(strings.TrimPrefix(m.Channel, r.prefix))
			}
		case *redis.Message:
			switch topic := strings.TrimPrefix(m.Channel, r.prefix); {
			case strings.HasPrefix(m.Payload, r.origin):
			case len(m.Payload) > len(r.origin):
				r.bus.publishHere(topic, []byte(m.Payload[len(r.origin):]))
			default:
				r.bus.wakeHere(topic)
			}
		}
	}
}
