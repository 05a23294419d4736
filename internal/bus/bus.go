// Package bus wakes up listeners. The database is the truth, so a listener that
// misses a signal only has to look there; nobody ever waits for a slow one.
package bus

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/wake"
)

// Bus reaches the listeners in this process and, once it has a Relay, those on
// other nodes. The zero value is ready.
type Bus struct {
	relay *Relay // set before the bus is used

	mu     sync.RWMutex
	topics map[string]map[*Subscription]struct{}
}

// Subscription receives the signals of its topics.
type Subscription struct {
	// Changed fires when something stored has changed, or a Live message was lost.
	Changed chan struct{}
	// Live carries news that is not stored, such as a reply's words as they come.
	Live chan []byte

	bus    *Bus
	topics []string
}

// Subscribe listens until Close. backlog is how many Live messages may wait.
func (b *Bus) Subscribe(backlog int, topics ...string) *Subscription {
	s := &Subscription{Changed: make(chan struct{}, 1), Live: make(chan []byte, backlog), bus: b, topics: topics}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topics == nil {
		b.topics = map[string]map[*Subscription]struct{}{}
	}
	for _, topic := range topics {
		if b.topics[topic] == nil {
			b.topics[topic] = map[*Subscription]struct{}{}
			b.relay.reconsider(topic)
		}
		b.topics[topic][s] = struct{}{}
	}
	return s
}

// Close stops the subscription.
func (s *Subscription) Close() {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	for _, topic := range s.topics {
		delete(s.bus.topics[topic], s)
		if len(s.bus.topics[topic]) == 0 {
			delete(s.bus.topics, topic)
			s.bus.relay.reconsider(topic)
		}
	}
}

// Wake says that something stored under topic has changed.
func (b *Bus) Wake(topic string) {
	b.wakeHere(topic)
	b.relay.send(topic, nil)
}

func (b *Bus) wakeHere(topic string) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for s := range b.topics[topic] {
		s.wake()
	}
}

// Publish sends news that is not stored. Receivers share message and must not change it.
func (b *Bus) Publish(topic string, message []byte) {
	b.publishHere(topic, message)
	b.relay.send(topic, message)
}

func (b *Bus) publishHere(topic string, message []byte) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for s := range b.topics[topic] {
		select {
		case s.Live <- message:
		default:
			s.wake()
		}
	}
}

// Poll wakes every listener in this process, in case a signal was lost on its
// way here. It spreads them out, so that they do not all read the database at once.
func (b *Bus) Poll(ctx context.Context) {
	const batch, pause = 100, 50 * time.Millisecond
	all := map[*Subscription]struct{}{}
	b.mu.RLock()
	for _, listeners := range b.topics {
		maps.Copy(all, listeners)
	}
	b.mu.RUnlock()
	// Those with no backlog go first: they are the server's own, such as a tool behind its card.
	for i, s := range slices.SortedFunc(maps.Keys(all), func(a, b *Subscription) int { return cap(a.Live) - cap(b.Live) }) {
		if s.wake(); i%batch < batch-1 {
			continue
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Subscription) wake() {
	wake.Signal(s.Changed)
}
