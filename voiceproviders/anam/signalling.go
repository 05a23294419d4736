package anam

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	largestSignal = 1 << 20
	// ackTime is how long an engine that acknowledges heartbeats may take over one.
	ackTime = 3 * time.Second
	// Each redial waits redialStep longer than the last, and may take redialTime.
	// A socket that lasts stableTime earns the tries back.
	redialStep = 100 * time.Millisecond
	redialTime = 3 * time.Second
	stableTime = 5 * time.Second
)

// signalling is the session's socket. The session outlives a lost one, so it is
// dialled again; nothing that was under way is replayed.
type signalling struct {
	link    *link
	address *url.URL
	ready   chan struct{} // closed at sessionready
	isReady bool          // owned by run

	acks    atomic.Bool // the engine answers heartbeats
	unacked atomic.Bool

	mu   sync.Mutex
	conn *socket.Conn // nil between sockets
}

func dialSignalling(ctx context.Context, l *link) (s *signalling, err error) {
	s = &signalling{link: l, ready: make(chan struct{})}
	if s.address, err = l.grant.socketURL(); err != nil {
		return nil, l.error(upstream.Malformed, err.Error())
	}
	if s.conn, err = socket.Dial(ctx, l.dial, s.address.String(), nil); err != nil {
		return nil, l.error(upstream.Unreachable, "its engine: "+err.Error()) // a 401 here is not about the key
	}
	return s, nil
}

// current returns the socket, or nil while there is none.
func (s *signalling) current() *socket.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn
}

// swap replaces the socket, and returns the one that is now the caller's to close.
func (s *signalling) swap(conn *socket.Conn) *socket.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if conn == nil || s.link.ctx.Err() == nil {
		conn, s.conn = s.conn, conn
	}
	return conn
}

// send writes to conn, if there is one. If that fails, so does its reader.
func (s *signalling) send(conn *socket.Conn, action string, payload any) {
	if conn != nil {
		_ = conn.SendJSON(signal[any]{Action: action, Session: s.link.grant.ID, Payload: payload})
	}
}

// run reads one socket after another until the session ends.
func (s *signalling) run() {
	l, tries := s.link, 0
	for conn := s.current(); conn != nil; conn = s.current() {
		opened := time.Now()
		err := s.serve(conn)
		if l.ctx.Err() != nil {
			return
		}
		s.swap(nil)
		_ = conn.Close()
		if time.Since(opened) >= stableTime {
			tries = 0
		}
		for err != nil && s.isReady && !sessionGone(err) && tries < l.grant.redials() {
			tries++
			err = s.redial(time.Duration(tries) * redialStep)
		}
		if err != nil {
			l.fail(l.error(upstream.Dropped, err.Error()))
		}
	}
}

func sessionGone(err error) bool {
	refusal, ok := errors.AsType[*socket.RefusedError](err)
	return ok && refusal.Status == http.StatusUnauthorized
}

func (s *signalling) redial(wait time.Duration) error {
	ctx, cancel := context.WithTimeout(s.link.ctx, wait+redialTime)
	defer cancel()
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := socket.Dial(ctx, s.link.dial, s.address.String(), nil)
	if err != nil {
		return err
	}
	if late := s.swap(conn); late != nil {
		s.leave(late)
	}
	return nil
}

// serve reads conn until it fails.
func (s *signalling) serve(conn *socket.Conn) error {
	ctx, stop := context.WithCancel(s.link.ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop()
	beating.Go(func() { s.beat(ctx, conn) })
	conn.SetReadLimit(largestSignal)
	for {
		data, _, err := conn.Receive()
		if err != nil {
			return err
		}
		message, err := parseSignal(data)
		if err != nil {
			s.link.fail(s.link.error(upstream.Malformed, err.Error()))
			return err
		}
		switch m := message.(type) {
		case sessionReady:
			if s.acks.Store(m.Acks); !s.isReady {
				s.isReady = true
				close(s.ready)
			}
		case heartbeatAck:
			s.unacked.Store(false)
		default:
			s.link.onSignal(message)
		}
	}
}

// beat sends heartbeats, and closes a socket that owes an answer for too long.
func (s *signalling) beat(ctx context.Context, conn *socket.Conn) {
	ticker := time.NewTicker(s.link.grant.heartbeat())
	defer ticker.Stop()
	var due <-chan time.Time
	for sequence := 0; ; {
		select {
		case <-ticker.C:
			if due == nil && s.acks.Load() {
				s.unacked.Store(true)
				due = time.After(ackTime)
			}
			s.send(conn, "heartbeat", map[string]int{"seq": sequence})
			sequence++
		case <-due:
			if due = nil; s.unacked.Load() {
				_ = conn.Close()
			}
		case <-ctx.Done():
			return
		}
	}
}

// close is called once the link's context has ended.
func (s *signalling) close() {
	if conn := s.swap(nil); conn != nil {
		s.leave(conn)
	}
}

// leave frees the session's place in the account's limit at once.
func (s *signalling) leave(conn *socket.Conn) {
	s.send(conn, "endsession", struct{}{})
	conn.CloseWith(websocket.CloseNormalClosure, "")
}
