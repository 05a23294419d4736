package media

import (
	"sync/atomic"
	"time"
)

const (
	// A second is late if the clock missed this share of its frames.
	lateShare = 0.2
	// strainedAt is how many more late seconds than punctual ones make an overload.
	// A pause counts as one, however long it is.
	strainedAt = 10
	// mostStrain keeps the verdict for a few punctual seconds, so that it does not flap.
	mostStrain = strainedAt + 3
	// fewStreams cannot be the cause of an overload, so refusing more would not help.
	fewStreams = 10
)

// strain measures how well one lane keeps time. Only the lane's goroutine ticks it.
type strain struct {
	since time.Time
	ticks int
	level atomic.Int32
}

func (s *strain) tick(now time.Time) {
	if s.since.IsZero() {
		s.since = now
		return
	}
	s.ticks++
	if elapsed := now.Sub(s.since); elapsed >= time.Second {
		change := int32(-1)
		if float64(s.ticks) < (1-lateShare)*float64(elapsed/FrameTime) {
			change = 1
		}
		s.level.Store(min(max(s.level.Load()+change, 0), mostStrain))
		s.since, s.ticks = now, 0
	}
}

// Overloaded reports whether the clock has been running late for some time, so
// that one more call would make the others worse.
func (c *Clock) Overloaded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	streams, late := 0, false
	for _, l := range c.lanes {
		streams, late = streams+len(l.streams), late || l.strain.level.Load() >= strainedAt
	}
	return late && streams >= fewStreams
}
