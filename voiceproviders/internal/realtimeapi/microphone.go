package realtimeapi

import (
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

// heldSamples bounds the sound kept between links: all that a resumption can take.
const heldSamples = Rate * int(resumeTime/time.Second)

// microphone carries the learner's sound to the current link. It has its own
// lock, so that audio never waits for the rest of the session.
type microphone struct {
	mu        sync.Mutex
	conn      *socket.Conn // nil between links
	resampler *media.Resampler
	closed    bool
	held      []int16
	resampled []int16
	message   []byte
}

func (m *microphone) send(pcm []int16) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed, len(pcm) == 0:
	case m.conn == nil:
		m.held = append(m.held, pcm[:min(len(pcm), heldSamples-len(m.held))]...)
	case !m.conn.Congested():
		m.write(pcm)
	}
}

func (m *microphone) write(pcm []int16) {
	if m.resampler != nil {
		m.resampled = m.resampler.Append(m.resampled[:0], pcm)
		pcm = m.resampled
	}
	m.message = appendAudioEvent(m.message[:0], pcm)
	_ = m.conn.SendText(m.message) // the link's reader reports its failure
}

// attach sends what was said since the last link, and what follows, to l.
func (m *microphone) attach(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conn, m.resampler = l.conn, nil
	if l.inRate != Rate {
		m.resampler = media.NewResampler(Rate, l.inRate)
	}
	for piece := range slices.Chunk(m.held, Rate/10) {
		m.write(piece)
	}
	m.held = nil
}

func (m *microphone) detach() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conn = nil
}

func (m *microphone) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed, m.held = true, nil
}
