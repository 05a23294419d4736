// Package realtime runs conversations. A call and a text reply are the same
// loop; a call also has sound.
package realtime

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// conversation is one call or one text reply. Its loop owns every field below
// the first group, never waits for a database, tool or socket, and is the only
// one to ask the provider for a reply.
type conversation struct {
	engine    *Engine
	id        string
	learner   auth.Learner
	assistant *Assistant
	threadID  string         // empty in an unbound call
	lease     *cluster.Lease // on the thread, until the transcript is stored
	log       *slog.Logger
	watch     *observe.Conversation
	// inbox is unbuffered: what the loop accepts, it runs.
	inbox chan func()
	// term ends if the other nodes take this one for dead.
	term context.Context
	// ctx ends with the conversation; its cause is what open cards are told.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// settled closes once it has ended and nothing more can be sent to a tool;
	// stored, once its transcript is in the database; stopped, when the loop is gone.
	settled, stored, stopped chan struct{}
	workers                  sync.WaitGroup
	state                    atomic.Value // State
	presence                 presence
	playback                 playback

	call        *call  // nil in text chat
	page        string // the page that asked, if known
	pageContext string // what that page shows
	far         farPage
	ending      *CallEnded
	writes      chan write
	unrecorded  bool // a write failed
	transcript  transcript
	toolset     *tools.Toolset // nil until loaded
	link        *link          // nil between sessions
	failover    *failover
	connectAt   time.Time
	turn        turn
	working     []*toolCall
	called      map[string]*toolCall // by the provider's id
	cards       approval.Reminders
	agent       *agent      // nil unless it works on a delegated task
	tasks       int         // those that it has delegated and that have not ended
	meter       *caps.Meter // a call brings its own
}

func (e *Engine) newConversation(learner auth.Learner, assistant *Assistant, threadID, page string) *conversation {
	c := &conversation{
		engine: e, id: store.NewID(), learner: learner, assistant: assistant, threadID: threadID, page: page,
		called: map[string]*toolCall{}, inbox: make(chan func()), writes: make(chan write, recorderBacklog),
		settled: make(chan struct{}), stored: make(chan struct{}), stopped: make(chan struct{}),
	}
	c.log = e.Log.With("conversation", c.id, "workspace", learner.Workspace, "assistant", assistant.Name)
	c.term = e.Node.Term()
	c.ctx, c.cancel = context.WithCancelCause(c.term)
	c.state.Store(stateThinking)
	return c
}

// post has the loop run f, and reports false if the loop is gone.
func (c *conversation) post(f func()) bool {
	select {
	case c.inbox <- f:
		return true
	case <-c.stopped:
		return false
	}
}

// ask has the loop run f and waits for it, unless the conversation has ended.
func (c *conversation) ask(f func() error) error {
	outcome := make(chan error, 1)
	accepted := c.post(func() {
		if c.ending != nil {
			outcome <- ErrEnded
		} else {
			outcome <- f()
		}
	})
	if !accepted {
		return ErrEnded
	}
	return <-outcome
}

// run is the loop. previous is the conversation that held the thread before, if any.
func (c *conversation) run(previous *conversation) {
	if c.meter == nil {
		c.meter = c.engine.Caps.Open(c.learner, c.assistant.Name)
	}
	defer c.meter.Close()
	writes := c.writes
	c.workers.Go(func() {
		c.runRecorder(writes)
		c.engine.releaseThread(c)
		close(c.stored)
	})
	c.workers.Go(func() { c.load(previous) })
	if c.call != nil && c.engine.Node.Several() {
		c.workers.Go(c.signpost)
	}
	defer context.AfterFunc(c.term, func() { c.post(func() {}) })() // for checkDeadlines
	if c.call != nil && c.threadID != "" && len(c.assistant.Delegates) > 0 {
		c.workers.Go(c.overhear)
	}

	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for c.ending == nil || len(c.working) > 0 || c.writes != nil {
		var providerEvents <-chan linkEvent
		var soundChanged <-chan struct{}
		if c.link != nil && c.link.session != nil && (c.call == nil || c.call.started) {
			providerEvents = c.link.events
		}
		if c.call != nil {
			soundChanged = c.call.stream.Changed()
		}
		select {
		case f := <-c.inbox:
			f()
		case event := <-providerEvents:
			c.onProviderEvent(event)
		case <-soundChanged:
		case <-c.meter.Changed():
		case <-timer.C:
		}
		timer.Reset(c.advance(time.Now()))
	}
	close(c.stopped)
	c.workers.Wait()
}

// load fetches what a session starts from.
func (c *conversation) load(previous *conversation) {
	if previous != nil {
		previous.post(previous.giveWay)
		<-previous.stored
	}
	changes := c.engine.Bus.Subscribe(0, c.threadID)
	defer changes.Close()
	toolset := c.catalog(c.ctx).Toolset(c.ctx, c.learner)
	stored, err := c.engine.loadTranscript(c.ctx, c.threadID)
	unfinished := unfinishedSteps(stored)
	_ = c.ask(func() error {
		if err != nil {
			c.log.Error("a thread could not be read", "error", err)
			c.fail("storage", "The server could not read the conversation.")
			return nil
		}
		c.toolset = toolset
		c.transcript.prepend(stored)
		return nil
	})
	c.awaitInherited(unfinished, changes.Changed)
}

// advance does whatever has become due, and returns how long nothing else will.
func (c *conversation) advance(now time.Time) time.Duration {
	if c.ending == nil {
		c.checkDeadlines(now)
	}
	if c.ending == nil {
		c.connectIfDue(now)
		c.settleReplies()
		if c.call != nil {
			c.advanceCall(now)
		}
		c.respondIfDue(now)
		if c.call == nil && c.answered(now) {
			c.end(endAnswered, "")
		}
	}
	if c.ending != nil {
		c.windDown()
		return time.Hour
	}
	c.showState(now)

	sleep := time.Hour
	deadlines := []time.Time{c.presence.giveUpAt, c.connectAt, c.turn.speakingUntil, c.turn.expectedUntil}
	if c.call != nil {
		deadlines = append(deadlines, c.cards.Next(), c.call.noSoundAt, c.call.idleAt, c.meter.Deadline())
	}
	for _, at := range deadlines {
		if at.After(now) {
			sleep = min(sleep, at.Sub(now))
		}
	}
	return sleep
}

func due(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

func (c *conversation) checkDeadlines(now time.Time) {
	switch {
	case c.term.Err() != nil:
		c.move(context.Cause(c.term).Error())
	case c.unrecorded:
		c.fail("storage", "The server could not store the conversation.")
	case due(c.presence.giveUpAt, now):
		c.end(endDropped, "The connection was lost.")
	case c.call != nil:
		c.checkCallDeadlines(now)
	}
}

// fail ends the conversation and says why in the transcript.
func (c *conversation) fail(code, message string) {
	c.notice(code, message)
	c.end(endFault, message)
}

// end stops the conversation. Cards are cancelled and nothing more is sent, but
// the loop stays until the tools that are already running have been recorded.
func (c *conversation) end(reason EndReason, message string) {
	if c.ending != nil {
		return
	}
	c.ending = &CallEnded{Type: "call.ended", Reason: reason, Message: message}
	c.cancel(tools.Reason(message))
	c.playback.cut(everyReply)
	c.dropLink()
	c.settleReplies()
}

// windDown acknowledges the end once no tool call can still be sent.
func (c *conversation) windDown() {
	if c.writes == nil || !c.allSent() || c.tasks > 0 {
		return
	}
	if c.call != nil {
		c.closeCall(*c.ending)
	}
	close(c.settled)
	close(c.writes)
	c.writes = nil
}

func (c *conversation) showState(now time.Time) {
	state := stateListening
	switch replies := c.playback.look(); {
	case c.cards.Open():
		state = stateWaiting
	case len(replies) > 0 && (replies[0].Started || replies[0].deltas > 0 && replies[0].link.soundless()):
		state = stateSpeaking
	case c.call == nil || len(replies) > 0 || len(c.working) > 0 || c.turn.owed || now.Before(c.turn.expectedUntil):
		state = stateThinking
	}
	c.report(state)
	if c.state.Swap(state) != state {
		c.tellCaller(Event{Type: "state", State: state})
		c.engine.Bus.Wake(c.threadID)
	}
}

// broadcast sends news that is not stored to the caller and to the thread's other pages.
func (c *conversation) broadcast(event Event) {
	c.tellCaller(event)
	if event.ThreadID = c.threadID; c.threadID != "" {
		if encoded, err := json.Marshal(event); err == nil {
			c.engine.Bus.Publish(c.threadID, encoded)
		}
	}
}
