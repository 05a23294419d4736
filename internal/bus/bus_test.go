package bus_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

const patience = time.Minute

func relayed(t *testing.T, url string) (*bus.Bus, *bus.Relay) {
	t.Helper()
	client, err := cluster.OpenRedis(url)
	if err != nil {
		t.Fatal(err)
	}
	b := &bus.Bus{}
	relay := bus.NewRelay(b, client, "test:", slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { relay.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		_ = client.Close()
	})
	until(t, "Redis is reached", relay.Up)
	return b, relay
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func next[T any](t *testing.T, c <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-c:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return got
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// backEnds give a bus to send on and a bus to listen on.
var backEnds = map[string]func(t *testing.T) (url string){
	"in process": func(*testing.T) string { return "" },
	"redis":      func(t *testing.T) string { return services.Redis(t) },
	"sentinel": func(t *testing.T) string {
		master := services.NewRedis(t)
		sentinel := services.NewRedis(t, "sentinel monitor main "+strings.Replace(master.Addr, ":", " ", 1)+" 1", "sentinel auth-pass main "+master.Password)
		return sentinel.URL() + "?master_name=main"
	},
	"cluster": func(t *testing.T) string {
		var shards [2]*services.RedisServer
		var gossip string
		for i := range shards {
			address, err := services.FreeAddress()
			must(t, err)
			_, gossip, _ = net.SplitHostPort(address)
			shards[i] = services.NewRedis(t, "cluster-enabled yes", "cluster-port "+gossip)
			must(t, shards[i].Do("cluster", "addslotsrange", i*8192, i*8192+8191).Err())
		}
		host, port, _ := net.SplitHostPort(shards[1].Addr)
		must(t, shards[0].Do("cluster", "meet", host, port, gossip).Err())
		for _, shard := range shards {
			until(t, "the cluster forms", func() bool {
				return strings.Contains(fmt.Sprint(shard.Do("cluster", "info").Val()), "cluster_state:ok")
			})
		}
		return strings.Replace(shards[0].URL(), "redis:", "redis+cluster:", 1)
	},
}

func TestEveryBackEnd(t *testing.T) {
	for name, start := range backEnds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from := &bus.Bus{}
			to := from
			if url := start(t); url != "" {
				from, _ = relayed(t, url)
				to, _ = relayed(t, url)
				_, err := cluster.CheckRedis(t.Context(), url)
				must(t, err)
			}
			for i := range 50 { // a wake-up straight after subscribing is never lost
				s := to.Subscribe(0, fmt.Sprint("topic", i%5))
				from.Wake(fmt.Sprint("topic", i%5))
				next(t, s.Changed)
				s.Close()
			}

			const words = 100
			listener, own, slow := to.Subscribe(words, "words"), from.Subscribe(2*words, "words"), to.Subscribe(1, "words")
			from.Wake("words")
			next(t, listener.Changed)
			from.Publish("other words", []byte("unheard"))
			for i := range words {
				from.Publish("words", fmt.Append(nil, i))
			}
			for i := range words {
				if got := string(next(t, listener.Live)); got != fmt.Sprint(i) {
					t.Fatalf("message %d is %q", i, got)
				}
			}
			if len(own.Live) != words || len(slow.Live) != 1 || len(slow.Changed) != 1 {
				t.Fatalf("the sender's own listener has %d messages, and the slow one %d with %d wake-ups", len(own.Live), len(slow.Live), len(slow.Changed))
			}
		})
	}
}

func TestRedisComesAndGoes(t *testing.T) {
	t.Parallel()
	redis := services.NewRedis(t)
	from, sender := relayed(t, redis.URL())
	to, receiver := relayed(t, redis.URL())
	listeners := func(topic string) string { return fmt.Sprint(redis.Do("pubsub", "numsub", "test:"+topic).Val()) }
	s, brief := to.Subscribe(1, "kept"), to.Subscribe(1, "brief")
	next(t, s.Changed)
	next(t, brief.Changed)
	brief.Close()
	until(t, "the node stops listening", func() bool { return listeners("brief") == "[test:brief 0]" })

	must(t, redis.Stop())
	until(t, "the loss is noticed", func() bool { return !receiver.Up() })
	for range 100_000 { // far more than can wait, and none of them blocks
		from.Wake("kept")
	}
	until(t, "the lost signals are counted", func() bool { return sender.Lost() > 0 })
	must(t, redis.Start())
	next(t, s.Changed)
	until(t, "messages come again", func() bool {
		from.Publish("kept", []byte("again"))
		return len(s.Live) > 0
	})
}
