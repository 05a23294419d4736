package connector

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"time"

	"golang.org/x/time/rate"

	"github.com/sayso-voice/sayso/tools"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
	// staleAfter is for servers that do not announce changes to their tools.
	staleAfter = 5 * time.Minute
)

var errUnsteady = errors.New("the server keeps dropping the connection")

// attempt is one try at connecting. Its err may be read once done is closed.
type attempt struct {
	done chan struct{}
	err  error
}

func newAttempt() *attempt { return &attempt{done: make(chan struct{})} }

// keep is the keeper: the one goroutine that opens sessions and lists tools.
// A broken session is replaced, never repaired, because mcp-go's Initialize
// races with calls in flight.
func (c *Connector) keep() {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		began := time.Now()
		if s, err := c.connect(); err != nil {
			c.settle(nil, err)
		} else {
			c.attend(s)
		}
		if time.Since(began) > lastRetry {
			delay = firstRetry
		}
		select {
		case <-time.After(delay):
		case <-c.wanted:
		case <-c.ctx.Done():
			c.settle(nil, errClosed)
			return
		}
	}
}

// attend lends s out and keeps the tool list fresh, until s fails.
func (c *Connector) attend(s *session) {
	defer c.work.Go(s.close)
	if err := c.refresh(s); err != nil {
		s.retire(err)
		c.settle(nil, err)
		return
	}
	c.settle(s, nil)
	s.watch()

	pace := rate.NewLimiter(rate.Every(time.Second), 5) // however often the server announces a change
	for s.fit.Err() == nil {
		select {
		case <-s.changed:
		case <-time.After(staleAfter - rand.N(staleAfter/10)): // so that nodes and sessions do not ask in step
		case <-s.fit.Done():
		}
		if pace.Wait(s.fit) == nil {
			if err := c.refresh(s); err != nil {
				s.retire(err)
			}
		}
	}
	c.mu.Lock()
	c.session = nil
	c.mu.Unlock()
	c.log.Debug("MCP session ended", "cause", CauseOf(context.Cause(s.fit))) // the server's own words may repeat a call's arguments
}

func (c *Connector) refresh(s *session) error {
	list, err := c.listTools(s)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(list, c.list) {
		c.mu.Lock()
		c.list = list
		c.mu.Unlock()
	}
	return nil
}

// settle ends the current attempt and wakes those who wait for it.
func (c *Connector) settle(s *session, err error) {
	switch {
	case err == nil:
		c.log.Info("connector is up", "tools", len(c.list))
	case c.ctx.Err() == nil && (c.failure == nil || c.failure.Error() != err.Error()):
		c.log.Warn("connector is down", "cause", c.named(err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.wanted: // whoever asked is answered by this attempt
	default:
	}
	c.session, c.failure, c.next.err = s, err, err
	close(c.next.done)
	c.next = newAttempt()
}

// acquire returns a session that is believed to work. The caller must call
// users.Done on it.
func (c *Connector) acquire(ctx context.Context) (*session, error) {
	const tries = 4
	for try := range tries {
		s, next := c.borrow()
		if s != nil {
			// A session that was waited for is new, and needs no proof.
			if try > 0 || s.prove(ctx) {
				return s, nil
			}
			s.users.Done()
			if ctx.Err() != nil {
				return nil, explain(context.Cause(ctx))
			}
			continue
		}
		select {
		case <-next.done:
			if next.err != nil {
				return nil, next.err
			}
		case <-ctx.Done():
			return nil, explain(context.Cause(ctx))
		case <-c.ctx.Done():
			return nil, errClosed
		}
	}
	return nil, errUnsteady
}

// borrow returns the session, or else asks for one and returns what to wait for.
func (c *Connector) borrow() (*session, *attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.session; s != nil && s.fit.Err() == nil {
		s.users.Add(1)
		return s, nil
	}
	signal(c.wanted)
	return nil, c.next
}

func (c *Connector) known() []tools.Definition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.list
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
