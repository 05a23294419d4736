package rates

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const tellEvery = 200 * time.Millisecond

// news is what a node has charged, by rule and key.
type news map[string]map[uint64]time.Duration

func (n news) add(rule string, key uint64, cost time.Duration) {
	if n == nil || len(n[rule]) == mostKeys {
		return
	}
	if n[rule] == nil {
		n[rule] = map[uint64]time.Duration{}
	}
	n[rule][key] += cost
}

type bulletin struct {
	From string
	News news
}

// Share exchanges l's counts with the other nodes until stop is called. No request
// waits for Redis, and while it is away each node goes by its own count.
func Share(l *Limiter, client redis.UniversalClient, channel string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	self := rand.Text()
	l.takeNews()
	var running sync.WaitGroup
	running.Go(func() {
		subscription := client.Subscribe(ctx, channel) // it subscribes again after an outage
		defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
		for message := range subscription.Channel() {
			var b bulletin
			if json.Unmarshal([]byte(message.Payload), &b) == nil && b.From != self {
				l.hear(b.News)
			}
		}
	})
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(tellEvery):
			}
			if n := l.takeNews(); len(n) > 0 {
				encoded, _ := json.Marshal(bulletin{self, n}) // numbers and strings
				sending, done := context.WithTimeout(ctx, time.Second)
				client.Publish(sending, channel, encoded) // what is lost would be stale by the time it could be sent
				done()
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (l *Limiter) takeNews() (n news) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, l.untold = l.untold, news{}
	return n
}

func (l *Limiter) hear(n news) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.start)
	for rule, costs := range n {
		for key, cost := range costs {
			l.table(rule).add(key, now, cost)
		}
	}
}
