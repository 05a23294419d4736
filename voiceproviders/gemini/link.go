package gemini

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	// Gemini's pongs can take 30 s.
	pingEvery = 20 * time.Second
	deadAfter = pingEvery + 40*time.Second

	// After goAway we leave at the first quiet second of the last minute, and at
	// the latest leaveMargin before the server would throw us out.
	leaveWindow = time.Minute
	leaveMargin = 3 * time.Second
	quietTime   = time.Second
	speechLevel = 300

	// shortestLife stops a loop of resumptions, none of which lasts.
	shortestLife = 5 * time.Second
	// gapLimit is more than the sound of the longest handshake.
	gapLimit = 1 << 20
)

// link is a session's hold on its connection.
type link struct {
	conn    *socket.Conn // nil between connections
	gap     [][]byte     // what was sent meanwhile
	gapSize int

	// handle resumes the whole conversation. It is emptied whenever that grows.
	handle    string
	seeded    bool // resumption is reported to lose history that was given as text
	resumedAt time.Time

	pinged  time.Time
	leaveBy time.Time // zero until goAway
	stirred time.Time // when anyone last made a sound
}

func (s *session) connect(ctx context.Context) (*socket.Conn, error) {
	p := s.provider
	return p.Connect(ctx, remote.Handshake{
		Address: p.SocketURL(livePath),
		Header:  p.Header(),
		Hello:   object{"setup": s.setup},
		Read: func(_ *socket.Conn, frame []byte) (bool, error) {
			var m message
			if err := json.Unmarshal(frame, &m); err != nil {
				return false, p.Error(upstream.Malformed, err.Error())
			}
			return m.SetupComplete != nil, nil
		},
	})
}

func (l *link) attach(conn *socket.Conn) {
	conn.SetIdleTimeout(deadAfter)
	for _, frame := range l.gap {
		_ = conn.SendText(frame)
	}
	l.conn, l.gap, l.gapSize, l.leaveBy, l.pinged = conn, nil, 0, time.Time{}, time.Now()
}

// detach begins a gap. The next connection will ignore results for this one's calls.
func (s *session) detach() {
	s.conn = nil
	for id := range s.calls {
		s.settle(id)
	}
}

func (s *session) send(message object) {
	frame, _ := json.Marshal(message) // it holds only strings and checked JSON
	s.write(frame)
}

// write leaves a failure for the reader to find and explain.
func (s *session) write(frame []byte) {
	switch {
	case s.feed.IsShut():
	case s.conn != nil:
		_ = s.conn.SendText(frame)
	case s.gapSize < gapLimit || !bytes.HasPrefix(frame, []byte(audioOpening)):
		s.gap, s.gapSize = append(s.gap, bytes.Clone(frame)), s.gapSize+len(frame)
	}
}

// run reads one connection after another, until the conversation cannot be resumed.
func (s *session) run(ctx context.Context, conn *socket.Conn) {
	defer s.cancel()
	for {
		lost := s.read(conn)
		_ = conn.Close() // Gemini resumes nothing while the old socket is open
		var handle string
		s.feed.Step(func() {
			if s.conn == nil {
				lost = s.provider.Error(upstream.Expired, "it announced the end of the connection")
			}
			s.detach()
			handle = s.takeHandle(lost.Cause)
		})
		if conn = s.resume(ctx, handle); conn == nil {
			s.feed.Step(func() {
				s.closeUtterance()
				s.feed.Emit(voiceproviders.Closed{Err: lost})
				s.feed.Shut()
			})
			return
		}
	}
}

func (s *session) read(conn *socket.Conn) *upstream.Error {
	decoder := newDecoder()
	for {
		frame, _, err := conn.Receive()
		if err != nil {
			return s.provider.Lost(err)
		}
		m, err := decoder.Decode(frame)
		if err == nil {
			s.feed.Step(func() { err = s.receive(m) })
		}
		if err != nil {
			return s.provider.Error(upstream.Malformed, err.Error())
		}
	}
}

// takeHandle returns "" if a new session from the stored history would serve better.
func (s *session) takeHandle(cause upstream.Cause) string {
	handle := s.handle
	s.handle = ""
	passing := cause == upstream.Expired || cause == upstream.Dropped || cause == upstream.Broken
	if !passing || s.seeded || s.feed.IsShut() || time.Since(s.resumedAt) < shortestLife {
		return ""
	}
	return handle
}

func (s *session) resume(ctx context.Context, handle string) *socket.Conn {
	if handle == "" {
		return nil
	}
	s.setup["sessionResumption"] = object{"handle": handle}
	conn, err := s.connect(ctx)
	if err != nil {
		s.provider.Log.Info("Gemini Live did not resume the conversation", "cause", upstream.Gist(err.Error()))
		return nil
	}
	s.feed.Step(func() {
		if s.feed.IsShut() {
			_ = conn.Close()
		}
		s.attach(conn)
		s.resumedAt = time.Now()
	})
	return conn
}

// settled reports that nobody is in the middle of a turn.
func (s *session) settled() bool {
	return !s.turnOpen && !s.thinking && !s.speaking && !s.partly && s.heardAt.IsZero() && !s.feed.Expecting()
}

// tend keeps the connection alive, and leaves it before the server ends it.
func (s *session) tend() {
	conn := s.conn
	if conn == nil || s.feed.IsShut() {
		return
	}
	if time.Since(s.pinged) >= pingEvery {
		s.pinged = time.Now()
		_ = conn.Ping()
	}
	if s.leaveBy.IsZero() {
		return
	}
	quiet := s.settled() && s.open == 0 && time.Since(s.stirred) >= quietTime
	if left := time.Until(s.leaveBy); left <= leaveMargin || left <= leaveWindow && quiet {
		s.detach()
		s.workers.Go(func() { conn.CloseWith(websocket.CloseNormalClosure, "") })
	}
}
