package media

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const defaultMaxQueued = 5 * time.Minute

var errStreamClosed = errors.New("the call's audio has ended")

// transport is one way to the client. No method waits, and all but close are
// called with Stream.mu held.
type transport interface {
	name() string
	// format returns the rate at which it takes sound made at rate, and whether it compresses it.
	format(rate int) (wireRate int, coded bool)
	congested() bool
	send(f frame) error
	close()
}

// frame is one step of the playout.
type frame struct {
	pcm     []int16
	rate    int
	at      time.Time // its place on the call's timeline
	resumes bool      // it follows a gap
}

// Stats counts a stream's frames, as they came from or went to the client.
type Stats struct {
	FramesIn  int64
	FramesOut int64
	Concealed int64 // lost on the way in, and made up for
	Dropped   int64 // came too late, too fast or broken, or could not be sent
}

type counters struct{ in, out, concealed, dropped atomic.Int64 }

// Stream is one call's sound in both directions. It outlives its transports.
// Its methods may be called from any goroutine, and none of them waits.
type Stream struct {
	clock   *Clock
	changed chan struct{}
	counts  counters
	played  playedLevels
	mic     microphone // has its own lock, which is never taken under mu
	relay   Relay

	mu      sync.Mutex
	current transport
	pending transport // started, but not yet connected
	closed  bool
	playout playout
}

// NewStream returns a stream with an open microphone and no transport.
func NewStream(clock *Clock) *Stream {
	s := &Stream{clock: clock, changed: make(chan struct{}, 1)}
	s.mic.counts, s.mic.guard.played = &s.counts, &s.played
	s.playout.maxQueued, s.relay.stream = defaultMaxQueued, s
	clock.add(s)
	return s
}

// Close cuts what is queued, stops the microphone and closes the transport.
func (s *Stream) Close() {
	s.clock.remove(s)
	s.mu.Lock()
	current, pending := s.current, s.pending
	s.current, s.pending, s.closed = nil, nil, true
	s.mu.Unlock()
	closeTransports(current, pending)
	s.Flush()
	s.Listen(0, nil)
}

// Changed signals that an utterance started or finished, or the transport changed.
func (s *Stream) Changed() <-chan struct{} { return s.changed }

// Transport names what is connected: "webrtc", "websocket" or "". While nothing
// is, playout holds still.
func (s *Stream) Transport() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return ""
	}
	return s.current.name()
}

// Relay returns the way in for a provider's own real-time sound and picture.
func (s *Stream) Relay() *Relay { return &s.relay }

// Stats returns the counts so far.
func (s *Stream) Stats() Stats {
	c := &s.counts
	return Stats{FramesIn: c.in.Load(), FramesOut: c.out.Load(), Concealed: c.concealed.Load(), Dropped: c.dropped.Load()}
}

func (s *Stream) tick(now time.Time) {
	s.mu.Lock()
	s.play(now)
	s.mu.Unlock()
	s.mic.tick(now)
}

func (s *Stream) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// begin makes t the one transport that may attach next.
func (s *Stream) begin(t transport) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return errStreamClosed
	}
	overtaken := s.pending
	s.pending = t
	s.mu.Unlock()
	closeTransports(overtaken)
	return nil
}

// attach puts t in place of the current transport, unless another has begun since.
func (s *Stream) attach(t transport) {
	s.mu.Lock()
	if s.pending != t {
		s.mu.Unlock()
		return
	}
	replaced := s.current
	s.current, s.pending = t, nil
	s.signal()
	s.mu.Unlock()
	closeTransports(replaced)
	s.mic.restart()
}

func (s *Stream) detach(t transport) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t {
	case s.pending:
		s.pending = nil
	case s.current:
		s.current = nil
		s.signal()
	}
}

func (s *Stream) attached(t transport) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current == t
}

func closeTransports(transports ...transport) {
	for _, t := range transports {
		if t != nil {
			t.close()
		}
	}
}
