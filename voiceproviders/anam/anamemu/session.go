package anamemu

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

const (
	lengthReason = "Maximum session length reached"
	// heartbeatWait is how long a session lasts without a heartbeat.
	heartbeatWait = 3 * heartbeatInterval
	// farewellTime lets the client's goodbye arrive after its media has ended.
	farewellTime = 100 * time.Millisecond
	// closeDelay is an odd time, so that the two peers never close at one instant of a
	// fake clock. pion would then wait on a timer with a lock held, which stops that clock.
	closeDelay = 1337 * time.Microsecond
)

// Session is one engine session.
type Session struct {
	ID       string
	Settings Settings

	server  *Server
	quirks  Quirks
	began   time.Time
	ctx     context.Context // ends with the session
	cancel  context.CancelFunc
	readers sync.WaitGroup

	handling sync.Mutex // held over each signal, and before mu
	mu       sync.Mutex
	conn     *socket.Conn // nil between sockets
	stalled  bool
	engine   *engine // nil before the offer
	channel  *webrtc.DataChannel
	ready    time.Time // zero before sessionready
	beatAt   time.Time
	activeAt time.Time // when either side last spoke
	heardAt  time.Time // when the user did
	reason   string    // why it ended, if the client is to be told
	speech   speech
	record   Record
}

// Record is what has happened in a session.
type Record struct {
	Said             []string // each chunk of text given to the avatar
	Sockets          int
	Heartbeats       int
	Interruptions    int // asked for by the client
	KeyFrameRequests int
	Feedback         int  // transport-wide congestion reports
	Left             bool // the client sent endsession
}

func startSession(server *Server, settings Settings, quirks Quirks) *Session {
	s := &Session{ID: uuid.NewString(), Settings: settings, server: server, quirks: quirks, began: time.Now(), beatAt: time.Now()}
	s.speech.streams, s.speech.begun = map[string]*stream{}, make(chan struct{}, 1)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	done := server.Track(s)
	go func() {
		defer done()
		s.run()
		s.shut()
	}()
	return s
}

// Record returns what has happened so far.
func (s *Session) Record() (record Record) {
	s.with(func() { record, record.Said = s.record, slices.Clone(s.record.Said) })
	return record
}

// Close ends the session without a goodbye.
func (s *Session) Close() error {
	s.cancel()
	return nil
}

// End ends the session, and tells the client why.
func (s *Session) End(reason string) { s.with(func() { s.end(reason) }) }

// Interrupt stops the avatar as the user's speech does, but reports no speech.
func (s *Session) Interrupt() { s.with(s.interrupt) }

// DropSocket cuts the socket and leaves the session running.
func (s *Session) DropSocket() {
	var conn *socket.Conn
	if s.with(func() { conn = s.conn }); conn != nil {
		_ = conn.Close()
	}
}

// StallSocket leaves the socket open, but loses all that the client sends on it.
func (s *Session) StallSocket() { s.with(func() { s.stalled = true }) }

// Signal sends a frame on the socket, as it is.
func (s *Session) Signal(frame string) { s.with(func() { s.sendFrame([]byte(frame)) }) }

// Report sends a message on the data channel, as it is.
func (s *Session) Report(message string) { s.with(func() { s.sendMessage([]byte(message)) }) }

func (s *Session) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// The methods from here to run need mu.

func (s *Session) end(reason string) {
	s.reason = reason
	s.cancel()
}

func (s *Session) signal(action string, payload any) {
	frame, _ := json.Marshal(object{"actionType": action, "sessionId": s.ID, "payload": payload})
	s.sendFrame(frame)
}

func (s *Session) sendFrame(frame []byte) {
	if s.conn != nil { // nothing is kept for the next socket
		_ = s.conn.SendText(frame)
	}
}

func (s *Session) report(kind string, data object) {
	message, _ := json.Marshal(object{"messageType": kind, "data": data})
	s.sendMessage(message)
}

func (s *Session) sendMessage(message []byte) {
	if s.channel != nil {
		_ = s.channel.SendText(string(message))
	}
}

// checkTimers reports whether the avatar should prompt a quiet user.
func (s *Session) checkTimers(now time.Time) (prompt bool) {
	persona := s.Settings.Persona
	past := func(since time.Time, seconds int) bool {
		return seconds > 0 && !since.IsZero() && now.Sub(since) >= time.Duration(seconds)*time.Second
	}
	switch {
	case now.Sub(s.beatAt) > heartbeatWait:
		if s.conn != nil && !s.stalled {
			s.server.Violate("no heartbeat for %v", heartbeatWait)
		}
		s.end("No heartbeat")
	case past(s.began, persona.MaxSeconds):
		s.end(lengthReason)
	case past(s.heardAt, valueOr(persona.Detection.HangUpAfter, 60)):
		s.end("The user was silent")
	}
	s.expireStreams(now)
	return past(s.activeAt, valueOr(persona.Detection.PromptAfter, 15))
}

// run sends sound and picture in real time until the session ends.
func (s *Session) run() {
	ticker := time.NewTicker(media.FrameTime)
	defer ticker.Stop()
	var sent time.Duration
	for {
		var early time.Duration
		select {
		case <-ticker.C:
		case <-s.speech.begun:
			early = media.FrameTime
		case <-s.ctx.Done():
			return
		}
		var ready time.Time
		var e *engine
		var prompt bool
		if s.with(func() { ready, e, prompt = s.ready, s.engine, s.checkTimers(time.Now()) }); prompt {
			s.sayUnasked("Are you still there?")
		}
		for ; !ready.IsZero() && sent <= time.Since(ready)+early; sent += media.FrameTime {
			var pcm []int16
			s.with(func() { pcm = s.nextSound() })
			e.send(pcm, sent)
		}
	}
}

func (s *Session) shut() {
	s.handling.Lock() // no signal is being handled, and none will be
	s.mu.Lock()
	conn, e, reason := s.conn, s.engine, s.reason
	if reason != "" {
		s.signal("endsession", reason)
	}
	s.mu.Unlock()
	s.handling.Unlock()
	if conn != nil && reason != "" {
		conn.CloseWith(websocket.CloseNormalClosure, "")
	} else if conn != nil {
		_ = conn.Close()
	}
	if e != nil {
		time.Sleep(closeDelay)
		_ = e.conn.GracefulClose()
	}
	s.readers.Wait()
}

// read starts a loop that ends when the session's connections close.
func (s *Session) read(loop func()) {
	s.with(func() {
		if s.ctx.Err() == nil {
			s.readers.Go(loop)
		}
	})
}

// serve makes conn the session's socket.
func (s *Session) serve(conn *socket.Conn) {
	spare := conn
	s.with(func() {
		if s.ctx.Err() == nil {
			spare, s.conn, s.stalled, s.beatAt = s.conn, conn, false, time.Now()
			s.record.Sockets++
			s.readers.Go(func() { s.readSocket(conn) })
		}
	})
	if spare != nil {
		_ = spare.Close()
	}
}

func (s *Session) readSocket(conn *socket.Conn) {
	for {
		frame, binary, err := conn.Receive()
		if err != nil {
			break
		}
		var stalled bool
		if s.with(func() { stalled = s.stalled }); !stalled {
			s.onSignal(frame, binary)
		}
	}
	_ = conn.Close()
	s.with(func() {
		if s.conn == conn {
			s.conn = nil
		}
	})
}
