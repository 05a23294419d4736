// Package workspaces is the live directory: each workspace's connectors and
// assistants, whether the configuration file declares them or an admin stored them.
//
// The database is the truth. Memory holds a snapshot of each workspace, which is
// replaced whole after each change, so readers never wait and never see half of one.
package workspaces

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools/outbound"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// Options are what a Service is built from.
type Options struct {
	Config   config.Config
	DB       *store.DB
	Node     *cluster.Node
	Bus      *bus.Bus
	Vault    *vault.Vault
	Outbound *outbound.Service
	// Model and Voice make providers with the server's keys.
	Model func(config.Config, config.Model) (llm.Model, error)
	Voice func(config.Config, config.Voice) (voiceproviders.Provider, error)
	Log   *slog.Logger
}

// Service is a realtime.Directory and an outbound.Connectors.
type Service struct {
	options   Options
	providers Providers
	checkers  []checker
	extras    []Extra
	reloaders []func(context.Context, string) error

	changing chan struct{} // held from reading a snapshot to publishing the next
	testing  chan struct{} // bounds the tests under way
	ctx      context.Context
	cancel   context.CancelFunc
	work     sync.WaitGroup

	mu  sync.RWMutex
	all map[string]*workspace
}

// New returns a service with no workspaces: see Load.
func New(options Options) *Service {
	const testsAtOnce = 16
	s := &Service{options: options, changing: make(chan struct{}, 1), testing: make(chan struct{}, testsAtOnce), all: map[string]*workspace{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.findProviders()
	return s
}

// Close closes every connector and provider, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel() // under the lock, so that no work is about to start
	s.mu.Unlock()
	s.work.Wait()
}

// background runs f on a goroutine that Close waits for, or at once if that has been called.
func (s *Service) background(f func()) {
	s.mu.RLock()
	open := s.ctx.Err() == nil
	if open {
		s.work.Go(f)
	}
	s.mu.RUnlock()
	if !open {
		f()
	}
}

// Create adds an empty workspace, which is live once tx commits.
func (s *Service) Create(ctx context.Context, tx *store.Tx, name, title string) error {
	var taken bool
	if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM workspaces WHERE lower(name) = $1)`, strings.ToLower(name)).Scan(&taken); err != nil {
		return err
	}
	if taken {
		return &fault.Error{Kind: fault.Conflict, Field: "name", Message: "there is already a workspace with this name"}
	}
	tx.OnCommit(func() {
		s.changing <- struct{}{}
		defer func() { <-s.changing }()
		if !s.HasWorkspace(name) {
			s.publish(name, &workspace{})
		}
	})
	if err := insertWorkspace(ctx, tx, name, title); err != nil {
		return err
	}
	return s.Changed(ctx, tx, name)
}

// HasWorkspace implements realtime.Directory.
func (s *Service) HasWorkspace(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.all[name] != nil
}

// Assistants implements realtime.Directory.
func (s *Service) Assistants(learner auth.Learner) []*realtime.Assistant {
	return s.snapshot(learner.Workspace).offered[learner.Role]
}

// Targets implements outbound.Connectors. Those that are switched off are included.
func (s *Service) Targets(workspace string) (all []outbound.Target) {
	for _, c := range s.snapshot(workspace).connectors {
		all = append(all, c.target())
	}
	return all
}

func (s *Service) snapshot(name string) *workspace {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if w := s.all[name]; w != nil {
		return w
	}
	return &workspace{}
}

func (s *Service) publish(name string, w *workspace) {
	w.index()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all[name] = w
}
