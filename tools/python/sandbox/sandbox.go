// Package sandbox runs a Python program in the system's CPython under bubblewrap,
// with no network, no host files and nothing to write to. It has no other way to run one.
//
// A warden is an interpreter that waits inside its sandbox with the program imported.
// For each run it forks a process, which confines itself further and is killed afterwards.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

const (
	idleTime = 5 * time.Minute  // how long wardens outlast the latest run
	patience = 30 * time.Second // for a turn, and for a warden to start
)

// Sandbox runs one program. It starts nothing until it is used.
type Sandbox struct {
	program fs.FS
	limits  config.Limits
	turns   chan struct{} // a place for each run under way
	lines   lines
	closing context.Context
	close   context.CancelFunc

	mu       sync.Mutex
	idle     []*warden
	keepWarm bool
	trimming *time.Timer
}

// New returns a sandbox for the Python modules in program. One of them is main.py,
// with `handle(request: bytes) -> bytes`, which answers an empty request with something.
func New(program fs.FS, limits config.Limits) *Sandbox {
	s := &Sandbox{program: program, limits: limits, turns: make(chan struct{}, limits.PythonRuns), lines: lines{byName: map[string]*line{}}}
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

// OffError says why the sandbox cannot start.
type OffError struct{ Reason string }

func (e *OffError) Error() string { return "Python tools are off: " + e.Reason }

// ErrBusy means that other runs left no turn in time.
var ErrBusy = errors.New("too many Python tools are running; try again in a moment")

// Outcome is how a run ended.
type Outcome struct {
	Answer, Printed []byte
	// Stopped says why there is no answer, such as a limit that was passed.
	Stopped string
}

// Run hands who's request to a fresh process. begin, which may be nil, is called when only the
// run itself is left, and can refuse it. After an error with ctx still live, nothing has run.
func (s *Sandbox) Run(ctx context.Context, who auth.Learner, request []byte, begin func() error) (outcome Outcome, err error) {
	err = s.withWarden(ctx, who, func(ctx context.Context, w *warden) (err error) {
		if begin != nil {
			if err := begin(); err != nil {
				return err
			}
		}
		outcome, err = w.run(ctx, request, s.limits)
		return err
	})
	return outcome, err
}

// Ready starts a warden unless there is one, and returns an *OffError if it cannot.
func (s *Sandbox) Ready(ctx context.Context) error {
	if len(s.turns) == cap(s.turns) {
		return nil // they are all at work
	}
	return s.withWarden(ctx, auth.Learner{}, func(context.Context, *warden) error { return nil })
}

// KeepWarm says whether one warden is to stay however long nothing runs.
func (s *Sandbox) KeepWarm(keep bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepWarm = keep
	s.trimLater()
}

// Close stops the runs under way, and waits until every process has gone.
func (s *Sandbox) Close() {
	s.close()
	for range cap(s.turns) {
		s.turns <- struct{}{}
	}
	s.trim()
	for range cap(s.turns) {
		<-s.turns
	}
}

func (s *Sandbox) withWarden(ctx context.Context, who auth.Learner, use func(context.Context, *warden) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	if err := s.takeTurn(ctx, who); err != nil {
		return err
	}
	defer func() { <-s.turns }()
	if err := s.closing.Err(); err != nil {
		return err
	}
	w := s.takeIdle()
	if w == nil {
		if w, err = s.start(ctx); err != nil {
			return err
		}
	}
	defer s.putIdle(w)
	return use(ctx, w)
}

// start returns a warden that has proved itself with an empty run.
func (s *Sandbox) start(ctx context.Context) (*warden, error) {
	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w, err := startWarden(starting, s.program, s.limits)
	if err == nil {
		trial := s.limits
		trial.PythonRunTime = patience
		var outcome Outcome
		if outcome, err = w.run(starting, nil, trial); err == nil && outcome.Stopped == "" {
			return w, nil
		} else if err == nil {
			err = fmt.Errorf("a trial run failed: %s", lastLine(outcome.Printed, outcome.Stopped))
		}
		w.stop()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, &OffError{err.Error()}
}

func (s *Sandbox) takeIdle() *warden {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 {
		w := s.idle[len(s.idle)-1]
		if s.idle = s.idle[:len(s.idle)-1]; w.alive() {
			return w
		}
		w.stop()
	}
	return nil
}

func (s *Sandbox) putIdle(w *warden) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, w)
	s.trimLater()
}

func (s *Sandbox) trimLater() {
	if s.trimming != nil {
		s.trimming.Reset(idleTime)
	} else if len(s.idle) > 0 {
		s.trimming = time.AfterFunc(idleTime, s.trim)
	}
}

func (s *Sandbox) trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep := 0
	if s.keepWarm && s.closing.Err() == nil {
		keep = min(1, len(s.idle))
	}
	for _, w := range s.idle[keep:] {
		w.stop()
	}
	if s.idle = s.idle[:keep]; s.trimming != nil {
		s.trimming.Stop()
	}
}
