package sandbox

import (
	"context"
	"sync"

	"github.com/sayso-voice/sayso/internal/auth"
)

// longestLine bounds the waiting runs of a learner, and the waiting learners of a workspace.
const longestLine = 1000

// takeTurn puts a place in s.turns. Only the first of each learner's runs waits in the
// workspace's line, and only the first of that for a place. So workspaces take turns, as
// do the learners of each, and one backlog cannot starve the rest.
func (s *Sandbox) takeTurn(ctx context.Context, who auth.Learner) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrBusy)
	defer cancel()
	leaveOwn, err := s.lines.reachHead(ctx, who.Key())
	if err != nil {
		return err
	}
	defer leaveOwn()
	leaveShared, err := s.lines.reachHead(ctx, who.Workspace)
	if err != nil {
		return err
	}
	defer leaveShared()
	return enter(ctx, s.turns)
}

func enter(ctx context.Context, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// lines are queues by name. One lasts as long as somebody is in it.
type lines struct {
	mu     sync.Mutex
	byName map[string]*line
}

type line struct {
	head   chan struct{}
	length int
}

func (ls *lines) reachHead(ctx context.Context, name string) (leave func(), err error) {
	l, length := ls.grow(name, +1)
	if err = ErrBusy; length <= longestLine {
		err = enter(ctx, l.head)
	}
	if err != nil {
		ls.grow(name, -1)
		return nil, err
	}
	return func() {
		<-l.head
		ls.grow(name, -1)
	}, nil
}

func (ls *lines) grow(name string, by int) (_ *line, length int) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byName[name]
	if l == nil {
		l = &line{head: make(chan struct{}, 1)}
		ls.byName[name] = l
	}
	if l.length += by; l.length == 0 {
		delete(ls.byName, name)
	}
	return l, l.length
}
