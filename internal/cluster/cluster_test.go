package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// service is what nodes share.
type service struct {
	*testing.T
	options Options
	redis   *services.RedisServer

	mu     sync.Mutex
	buried []string
}

func newService(t *testing.T, silence int) *service {
	t.Parallel()
	s := &service{T: t, redis: services.NewRedis(t)}
	s.options = Options{Config: config.Default(), Key: auth.NewKey(), Timing: Timing{Beat: 20 * time.Millisecond, Silence: silence}, Log: slog.New(slog.DiscardHandler)}
	s.options.Config.Database, s.options.Config.Redis = services.Postgres(t), s.redis.URL()
	var err error
	s.options.DB, err = store.Open(t.Context(), s.options.Config.Database)
	s.must(err)
	t.Cleanup(func() { _ = s.options.DB.Close() })
	return s
}

func (s *service) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *service) try(change func(*Options)) (*Node, error) {
	o := s.options
	o.Bus = &bus.Bus{}
	change(&o)
	n, err := New(s.Context(), o)
	if err != nil {
		return nil, err
	}
	s.Cleanup(n.Close)
	n.OnOrphans(func(_ context.Context, _ *store.Tx, node string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.buried = append(s.buried, node)
		return nil
	})
	return n, n.Start(s.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, " ", r.URL, " ", r.RemoteAddr, " ", r.Header.Get("X-Forwarded-For"), Forwarded(r.Context()))
	}))
}

func (s *service) add() *Node {
	s.Helper()
	n, err := s.try(func(*Options) {})
	s.must(err)
	return n
}

// kill stops a node without a goodbye.
func kill(n *Node) {
	n.started = false
	n.Close()
}

func (s *service) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *service) hasBuried(node string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.buried, node)
}

func TestAKilledNodeLosesItsLeases(t *testing.T) {
	s := newService(t, 1_000_000) // so that only its closed port can give it away
	a, b := s.add(), s.add()
	first, _, err := a.Acquire(t.Context(), "thread")
	s.must(err)
	_, _, err = a.Acquire(t.Context(), "thread")
	s.must(err)
	first.Release()
	if _, holder, err := b.Acquire(t.Context(), "thread"); holder != a.ID() {
		t.Fatalf("the holder is %q (%v), want the node that still uses the lease", holder, err)
	}
	kill(a)
	unlock, err := b.Lock(t.Context(), "thread")
	s.must(err)
	unlock()
	if !s.hasBuried(a.ID()) || s.hasBuried(b.ID()) || !s.hasBuried("") {
		t.Fatalf("closed the rows of %q, want the dead node's and those with no node", s.buried)
	}
}

func TestANodeWhoseRejoiningWasInDoubtGetsANewTerm(t *testing.T) {
	s := newService(t, 1000)
	o := s.options
	o.Bus = &bus.Bus{}
	n, err := New(t.Context(), o)
	s.must(err)
	defer n.Close()
	var failing atomic.Bool
	n.OnOrphans(func(context.Context, *store.Tx, string) error {
		if failing.Load() {
			return store.ErrInDoubt
		}
		return nil
	})
	s.must(n.Start(t.Context(), http.NotFoundHandler()))
	write := func(statement string) {
		s.must(o.DB.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error { return tx.ExecAll(ctx, []string{statement}, n.ID()) }))
	}
	failing.Store(true)
	write(`DELETE FROM nodes WHERE id = $1`)
	<-n.Term().Done()
	write(`INSERT INTO nodes (id, address, service, declared, beat) VALUES ($1, '', '', '', 0)`) // as if that join had got through
	failing.Store(false)
	s.until("the node can work again", func() bool { return n.Term().Err() == nil && n.InTouch() })
}

func TestOneNodeAtATimeHasALock(t *testing.T) {
	s := newService(t, 1000)
	var inside atomic.Int32
	var all sync.WaitGroup
	for _, n := range []*Node{s.add(), s.add(), s.add()} {
		all.Go(func() {
			for range 10 {
				unlock, err := n.Lock(t.Context(), "refresh")
				if err != nil || inside.Add(1) != 1 {
					t.Errorf("two nodes have the lock, or none: %v", err)
					return
				}
				time.Sleep(2 * time.Millisecond)
				inside.Add(-1)
				unlock()
			}
		})
	}
	all.Wait()
}

func TestNodesPollWhileRedisIsAway(t *testing.T) {
	s := newService(t, 1000)
	a := s.add()
	s.add()
	s.must(s.redis.Stop())
	listener, began := a.bus.Subscribe(0, "card"), time.Now()
	defer listener.Close()
	const polls = 20
	for range polls {
		<-listener.Changed
	}
	if took := time.Since(began); took > (polls-1)*safetyPoll*a.timing.Beat {
		t.Fatalf("%d polls took %v, which is no quicker than with Redis", polls, took)
	}
}

func TestANodeThatCannotWorkWithTheOthersIsRefused(t *testing.T) {
	s := newService(t, 40)
	a := s.add()
	alone := func(o *Options) { o.Config.Redis = "" }
	for want, change := range map[string]func(*Options){"the same redis": alone, "another secret_key": func(o *Options) { o.Key = auth.NewKey() }} {
		if _, err := s.try(change); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	kill(a)
	if _, err := s.try(alone); err != nil || !s.hasBuried(a.ID()) {
		t.Fatalf("a lone server did not take over from a dead node: %v", err)
	}
	if _, err := s.try(func(*Options) {}); !strings.Contains(fmt.Sprint(err), "no redis setting") {
		t.Errorf("got %v beside a lone server", err)
	}
}

func TestOnlyNodesCanForward(t *testing.T) {
	s := newService(t, 1000)
	a, b := s.add(), s.add()
	request, response := httptest.NewRequest(http.MethodGet, "http://sayso.example/v1/x?y=1", nil), httptest.NewRecorder()
	request.Header.Set("X-Forwarded-For", "192.0.2.1")
	request.Header.Set(clientHeader, "192.0.2.2")
	s.must(a.Forward(response, request, b.ID(), "192.0.2.3"))
	if got, want := response.Body.String(), "sayso.example /v1/x?y=1 192.0.2.3:0 true"; got != want {
		t.Errorf("the other node saw %q, want %q", got, want)
	}

	otherKey, err := mutualTLS(auth.NewKey())
	s.must(err)
	for _, certificates := range [][]tls.Certificate{nil, otherKey.Certificates} {
		stranger := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{ServerName: b.ID(), Certificates: certificates, InsecureSkipVerify: true}}} //nolint:gosec // the test's own node
		if answer, err := stranger.Get("https://" + b.self.Address + forwardPath + "/v1/x"); err == nil {
			body, _ := io.ReadAll(answer.Body)
			_ = answer.Body.Close()
			t.Errorf("a client without the key was answered: %s", body)
		}
	}
	b.Close()
	s.until("the node is known to have left", func() bool { return errors.Is(a.Forward(httptest.NewRecorder(), request, b.ID(), ""), ErrGone) })
}

func TestARedisURLIsNeverRepeated(t *testing.T) {
	for address, want := range map[string]string{
		"redis://:SEC/RET@host":             "percent-encoded",
		"redis://user:12?SECRET=1@host":     "percent-encoded",
		"redis://:SECRET@host/db":           "percent-encoded",
		"redis://:SECRET@host?mastername=x": "unknown option: mastername",
	} {
		if _, err := OpenRedis(address); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "SEC") {
			t.Errorf("%s: got %v, want %q and no password", address, err, want)
		}
	}
}
