package realtime

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// Refusals that callers tell apart.
var (
	ErrEnded   = fault.New(fault.Conflict, "the call has ended")
	ErrClosing = &fault.Error{Kind: fault.Unavailable, Message: "the server is shutting down", RetryAfter: time.Second}
)

// Parts is what an Engine is built from.
type Parts struct {
	DB        *store.DB
	Bus       *bus.Bus
	Node      *cluster.Node
	Approvals *approval.Service
	Gate      *tools.Gate
	Clock     *media.Clock
	Limits    config.Limits
	Caps      *caps.Service
	Observer  *observe.Observer
	// Text is the provider with no ears and no voice, on which text chat runs.
	Text      voiceproviders.Provider
	Directory Directory
	Log       *slog.Logger
}

// Engine starts conversations and knows which are live.
type Engine struct {
	Parts
	on      methods
	running sync.WaitGroup

	draining atomic.Bool
	launched atomic.Int64 // plans' steps at work
	// patient ends when a closing engine stops waiting for the database.
	patient context.Context
	giveUp  context.CancelFunc

	mu         sync.Mutex
	closing    bool
	calls      map[string]*Call
	byThread   map[string]*conversation
	byLearner  map[string][]*conversation
	pages      map[owned]int          // open event streams
	endedCalls map[string]bool        // lately, and not to be continued
	requests   map[owned]func() error // outside agents', each with its check
}

// NewEngine returns an engine with no conversations.
func NewEngine(parts Parts) *Engine {
	e := &Engine{Parts: parts, calls: map[string]*Call{}, byThread: map[string]*conversation{},
		byLearner: map[string][]*conversation{}, pages: map[owned]int{}, endedCalls: map[string]bool{}, requests: map[owned]func() error{}}
	e.patient, e.giveUp = context.WithCancel(context.Background())
	e.handleNodes()
	return e
}

// Assistant finds an assistant in the learner's workspace.
func (e *Engine) Assistant(learner auth.Learner, name string) (*Assistant, error) {
	for _, assistant := range e.Assistants(learner) {
		if assistant.Name == name {
			return assistant, nil
		}
	}
	return nil, fmt.Errorf("assistant %q %w in workspace %q", name, store.ErrNotFound, learner.Workspace)
}

// ThreadAssistant finds the assistant of one of the learner's threads.
func (e *Engine) ThreadAssistant(ctx context.Context, learner auth.Learner, threadID string) (*Assistant, error) {
	thread, err := e.Thread(ctx, learner, threadID)
	if err != nil {
		return nil, err
	}
	return e.Assistant(learner, thread.Assistant)
}

// start registers c and runs it. The caller holds e.mu. from is only for the observer.
func (e *Engine) start(from context.Context, c *conversation) {
	c.observe(from)
	key := c.learner.Key()
	e.byLearner[key] = append(e.byLearner[key], c)
	previous := e.byThread[c.threadID]
	if c.threadID != "" {
		e.byThread[c.threadID] = c
	}
	e.running.Go(func() {
		if hold := c.assistant.Hold; hold != nil {
			defer hold()()
		}
		c.run(previous)
		c.watch.End(string(c.ending.Reason))
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.byLearner[key] = slices.DeleteFunc(e.byLearner[key], func(other *conversation) bool { return other == c }); len(e.byLearner[key]) == 0 {
			delete(e.byLearner, key)
		}
	})
}

func (e *Engine) releaseCall(c *conversation, ended CallEnded) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.calls, c.id)
	if c.movable() && !ended.Move {
		e.rememberEnd(c.id)
	}
}

func (e *Engine) releaseThread(c *conversation) {
	if c.lease != nil {
		c.lease.Release()
	}
	e.mu.Lock()
	if e.byThread[c.threadID] == c {
		delete(e.byThread, c.threadID)
	}
	e.mu.Unlock()
	e.Bus.Wake(c.threadID)
}

func (e *Engine) conversationsOf(learnerKey string) []*conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.byLearner[learnerKey])
}

// Close ends every conversation and waits for them. Tools that are running get a
// few seconds to answer; after that their outcome is recorded as unknown.
func (e *Engine) Close() {
	const toolGrace = 5 * time.Second
	e.mu.Lock()
	e.closing = true
	e.mu.Unlock()
	for _, c := range e.allConversations() {
		c.post(func() { c.end(endShutdown, "The server is shutting down.") })
	}
	defer time.AfterFunc(toolGrace, e.Gate.Abandon).Stop()
	defer time.AfterFunc(toolGrace, e.giveUp).Stop()
	e.running.Wait()
}
