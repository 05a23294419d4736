package tools

import (
	"context"
	"time"
)

// runClock is a context that times out, but stands still while the learner thinks.
type runClock struct {
	context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	endsAt time.Time
}

func startClock(parent context.Context, limit time.Duration) *runClock {
	ctx, cancel := context.WithCancelCause(parent)
	return &runClock{Context: ctx, cancel: cancel, endsAt: time.Now().Add(limit),
		timer: time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })}
}

// Err is context.DeadlineExceeded once the time is up, as for any timeout.
func (c *runClock) Err() error { return context.Cause(c.Context) }

func (c *runClock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}

// pause is for one goroutine at a time.
func (c *runClock) pause() (resume func()) {
	c.timer.Stop()
	left := time.Until(c.endsAt)
	return func() {
		if c.Err() == nil {
			c.endsAt = time.Now().Add(left)
			c.timer.Reset(left)
		}
	}
}
