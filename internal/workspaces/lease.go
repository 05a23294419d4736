package workspaces

import (
	"sync"
	"time"
)

// lease closes something once it has been retired and nobody uses it any more.
type lease struct {
	retired, idle chan struct{}

	mu    sync.Mutex
	users int // the directory is one, until it retires the lease
}

// newLease calls shut exactly once: when the lease is over, or the service closes.
// For grace after its retirement it can still be held.
func (s *Service) newLease(grace time.Duration, shut func()) *lease {
	l := &lease{retired: make(chan struct{}), idle: make(chan struct{}), users: 1}
	s.background(func() {
		defer shut()
		waitFor(l.retired, s.ctx.Done())
		waitFor(time.After(grace), s.ctx.Done())
		l.release()
		waitFor(l.idle, s.ctx.Done())
	})
	return l
}

func waitFor[T any](event <-chan T, closing <-chan struct{}) {
	select {
	case <-event:
	case <-closing:
	}
}

func (l *lease) retire() { close(l.retired) }

// hold reports false if the lease is over. Otherwise release must follow.
func (l *lease) hold() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 {
		return false
	}
	l.users++
	return true
}

func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users--; l.users == 0 {
		close(l.idle)
	}
}
