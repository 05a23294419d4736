package media

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrQueueFull refuses speech past the limit that SetMaxQueued sets.
var ErrQueueFull = errors.New("too much speech is waiting to be played")

// Progress is how far an utterance has got.
type Progress struct {
	Heard, Total time.Duration
	Started      bool
	Done         bool // played to its end, or cut
	Cut          bool // sound was lost, or more might have come
}

// Utterance is one stretch of speech, which may play while it is still being written.
type Utterance struct {
	stream *Stream
	rate   int

	// Guarded by stream.mu.
	sound    sampleQueue
	written  int // samples
	ended    bool
	progress Progress
}

// Say queues an utterance behind the others. One that has run dry holds the
// queue until it is ended or cut.
func (s *Stream) Say(rate int) *Utterance {
	u := &Utterance{stream: s, rate: rate}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.playout.queue = append(s.playout.queue, u)
	if s.closed {
		u.cut()
	}
	return u
}

// Flush cuts every queued utterance.
func (s *Stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.playout.queue) > 0 {
		s.playout.queue[len(s.playout.queue)-1].cut()
	}
}

// SetMaxQueued bounds the speech that waits to be played.
func (s *Stream) SetMaxQueued(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.playout.maxQueued = d
}

// Write adds a copy of pcm. After End or Cut it does nothing.
func (u *Utterance) Write(pcm []int16) error {
	s := u.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.ended {
		return nil
	}
	if u.rate < lowestRate || u.rate > highestRate {
		return fmt.Errorf("cannot play speech at %d Hz", u.rate)
	}
	queued := Duration(len(pcm), u.rate)
	for _, other := range s.playout.queue {
		queued += other.progress.Total - other.progress.Heard
	}
	if queued > s.playout.maxQueued {
		return ErrQueueFull
	}
	u.sound.push(pcm)
	u.written += len(pcm)
	u.progress.Total = Duration(u.written, u.rate)
	s.play(time.Now()) // a frame that is already due does not wait for the clock
	return nil
}

// End says that nothing more will be written.
func (u *Utterance) End() {
	u.stream.mu.Lock()
	defer u.stream.mu.Unlock()
	u.ended = true
	u.stream.play(time.Now())
}

// Cut drops what has not been played.
func (u *Utterance) Cut() {
	u.stream.mu.Lock()
	defer u.stream.mu.Unlock()
	u.cut()
}

// Progress returns how far u has got.
func (u *Utterance) Progress() Progress {
	u.stream.mu.Lock()
	defer u.stream.mu.Unlock()
	return u.progress
}

func (u *Utterance) cut() {
	if !u.progress.Done {
		u.progress.Cut = !u.ended || u.progress.Heard < u.progress.Total
		u.finish()
	}
}

func (u *Utterance) finish() {
	p := &u.stream.playout
	at := slices.Index(p.queue, u)
	if at == 0 {
		p.ready = p.ready[:0]
		p.resampler.reset()
	}
	p.queue = slices.Delete(p.queue, at, at+1)
	u.sound, u.ended, u.progress.Done = sampleQueue{}, true, true
	u.stream.signal()
}
