package media

import (
	"context"
	"slices"
	"sync"
	"time"
)

// laneSize streams share one goroutine and one wake-up. Encoding for that many
// takes about a quarter of a frame's time; more lanes spread over more cores.
const laneSize = 100

// Clock ticks every stream once a frame. With no stream it has no goroutine.
type Clock struct {
	// OnLate, if set before the first stream, is told each lane's worst lateness once a second.
	OnLate func(time.Duration)

	running sync.WaitGroup

	mu     sync.Mutex
	lanes  []*lane
	closed bool
}

type lane struct {
	stop    context.CancelFunc
	streams []*Stream // guarded by Clock.mu; replaced, never changed in place
	strain  strain
}

// NewClock returns a clock for all of a server's calls.
func NewClock() *Clock { return &Clock{} }

// Close stops the clock and waits for it.
func (c *Clock) Close() {
	c.mu.Lock()
	for _, l := range c.lanes {
		l.stop()
	}
	c.lanes, c.closed = nil, true
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Clock) add(s *Stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	for _, l := range c.lanes {
		if len(l.streams) < laneSize {
			l.streams = append(slices.Clip(l.streams), s)
			return
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &lane{stop: stop, streams: []*Stream{s}}
	c.lanes = append(c.lanes, l)
	c.running.Go(func() { c.run(ctx, l) })
}

func (c *Clock) remove(s *Stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, l := range c.lanes {
		if at := slices.Index(l.streams, s); at >= 0 {
			if l.streams = slices.Concat(l.streams[:at], l.streams[at+1:]); len(l.streams) == 0 {
				l.stop()
				c.lanes = slices.Delete(c.lanes, i, i+1)
			}
			return
		}
	}
}

func (c *Clock) run(ctx context.Context, l *lane) {
	ticker := time.NewTicker(FrameTime)
	defer ticker.Stop()
	var worst time.Duration
	for ticks := 1; ; ticks++ {
		var due time.Time
		select {
		case <-ctx.Done():
			return
		case due = <-ticker.C:
		}
		c.mu.Lock()
		streams := l.streams
		c.mu.Unlock()
		now := time.Now()
		l.strain.tick(now)
		if worst = max(worst, now.Sub(due)); ticks%int(time.Second/FrameTime) == 0 && c.OnLate != nil {
			c.OnLate(worst)
			worst = 0
		}
		for _, s := range streams {
			s.tick(now)
		}
	}
}
