// Package python makes tools of admins' Python functions. Their code is only ever
// read or run in the sandbox. docs/python.md describes them.
package python

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/python/sandbox"
)

// topic wakes every node when a tool changes.
const topic = "python-tools"

// Assistants are those to which tools can be attached. It answers from memory.
type Assistants interface {
	HasAssistant(workspace, id string) bool
	AssistantID(workspace, name string) string
}

// Options are what a Service is built from.
type Options struct {
	DB  *store.DB
	Bus *bus.Bus
	Assistants
	Limits config.Limits
	Log    *slog.Logger
	// Changed, if set, joins each transaction that changes a workspace's tools.
	Changed func(ctx context.Context, tx *store.Tx, workspace string) error
}

// Service keeps the tools of every workspace. The database is the truth; memory holds what the gate needs.
type Service struct {
	Options
	sandbox *sandbox.Sandbox
	chat    []*tools.Connector
	stop    context.CancelFunc
	work    sync.WaitGroup

	loading  sync.Mutex // held from reading the database to publishing what it said
	snapshot atomic.Pointer[snapshot]
}

// Open loads the tools, and follows their changes until Close.
func Open(ctx context.Context, options Options) (*Service, error) {
	s := &Service{Options: options, sandbox: NewSandbox(options.Limits)}
	s.chat = []*tools.Connector{s.chatTools()}
	s.snapshot.Store(&snapshot{})
	changes := s.Bus.Subscribe(0, topic)
	if err := s.reload(ctx); err != nil {
		changes.Close()
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.work.Go(func() {
		defer changes.Close()
		s.follow(ctx, changes.Changed)
	})
	return s, nil
}

// Close stops the runs under way.
func (s *Service) Close() {
	s.stop()
	s.sandbox.Close()
	s.work.Wait()
}

func (s *Service) follow(ctx context.Context, changed <-chan struct{}) {
	for {
		// A warden is started ahead only where there is a tool for it to run.
		wanted := len(s.snapshot.Load().tools) > 0
		if s.sandbox.KeepWarm(wanted); wanted {
			if status := s.Status(ctx); !status.Available {
				s.Log.Warn("Python tools are off", "cause", status.Reason)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		for err := s.reload(ctx); err != nil && ctx.Err() == nil; err = s.reload(ctx) {
			s.Log.Error("the Python tools could not be read again", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(5 * time.Second):
			}
		}
	}
}

// change commits a change, makes it live here before it returns, and tells the other nodes.
func (s *Service) change(ctx context.Context, workspace string, write func(context.Context, *store.Tx) error) error {
	err := s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := write(ctx, tx); err != nil || s.Changed == nil {
			return err
		}
		return s.Changed(ctx, tx, workspace)
	})
	if err != nil {
		return err
	}
	defer s.Bus.Wake(topic)
	return s.reload(context.WithoutCancel(ctx))
}

// CatchUp reads the tools again, for a node that may have missed a change.
func (s *Service) CatchUp(ctx context.Context, _ string) error { return s.reload(ctx) }

// PythonSandbox says whether this node can run Python tools.
type PythonSandbox struct {
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty" doc:"Why not."`
}

// Status tries the sandbox, unless it is already up.
func (s *Service) Status(ctx context.Context) PythonSandbox {
	if off, ok := errors.AsType[*sandbox.OffError](s.sandbox.Ready(ctx)); ok {
		return PythonSandbox{Reason: off.Reason}
	}
	return PythonSandbox{Available: true}
}
