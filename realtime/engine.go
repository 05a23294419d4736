package realtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// Refusals that callers tell apart.
var (
	ErrEnded   = fault.New(fault.Conflict, "the call has ended")
	ErrClosing = fault.New(fault.Unavailable, "the server is shutting down")
)

// maxTextReplies bounds the text replies under way for one learner.
const maxTextReplies = 32

// Parts is what an Engine is built from.
type Parts struct {
	DB        *store.DB
	Bus       *bus.Bus
	Approvals *approval.Service
	Gate      *tools.Gate
	Clock     *media.Clock
	Limits    config.Limits
	// Text is the provider with no ears and no voice, on which text chat runs.
	Text      voiceproviders.Provider
	Directory Directory
	Log       *slog.Logger
}

// Engine starts conversations and knows which are live.
type Engine struct {
	Parts
	running sync.WaitGroup

	mu        sync.Mutex
	closing   bool
	calls     map[string]*Call
	byThread  map[string]*conversation
	byLearner map[string][]*conversation
	pages     map[pageKey]int // open event streams
}

// NewEngine returns an engine with no conversations.
func NewEngine(parts Parts) *Engine {
	return &Engine{Parts: parts, calls: map[string]*Call{}, byThread: map[string]*conversation{},
		byLearner: map[string][]*conversation{}, pages: map[pageKey]int{}}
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

// CallRequest asks for a call.
type CallRequest struct {
	Assistant string `json:"assistant" minLength:"1"`
	ThreadID  string `json:"thread_id,omitempty" doc:"The thread to go on with. By default the call gets a new one."`
	Unbound   bool   `json:"unbound,omitempty" doc:"Store no transcript. Approvals are still stored."`
	Page      string `json:"page,omitempty" maxLength:"64" doc:"The id of the page that asks."`
	Context   string `json:"context,omitempty" doc:"What the learner is looking at. The model gets its first 4,000 characters, as quoted data."`
}

// MessageRequest is a typed message.
type MessageRequest struct {
	Text    string `json:"text"`
	Page    string `json:"page,omitempty" maxLength:"64" doc:"The id of the page that asks."`
	Context string `json:"context,omitempty" doc:"What the learner is looking at. The model gets its first 4,000 characters, as quoted data."`
}

// StartCall makes a call, which then waits for its socket.
func (e *Engine) StartCall(ctx context.Context, learner auth.Learner, req CallRequest) (CallInfo, error) {
	assistant, err := e.Assistant(learner, req.Assistant)
	if err != nil {
		return CallInfo{}, err
	}
	if len(assistant.Voices) == 0 {
		return CallInfo{}, fault.New(fault.Invalid, "assistant %q has no voice provider", assistant.Name)
	}
	threadID, err := e.threadForCall(ctx, learner, req)
	if err != nil {
		return CallInfo{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.roomForCall(learner, threadID); err != nil {
		return CallInfo{}, err
	}
	c := e.newConversation(learner, assistant, threadID, req.Page)
	c.pageContext = visible(req.Context)
	stream := media.NewStream(e.Clock)
	stream.SetMaxQueued(e.Limits.SpeechQueued)
	c.call = &call{stream: stream, madeAt: store.Now(), endsAt: time.Now().Add(e.callLength(learner))}
	c.playback.stream, c.failover = stream, newFailover(assistant.Voices)
	c.setMuted(false)
	c.presence.set(false)
	info := c.callInfo()
	e.calls[c.id] = &Call{conversation: c, Stream: stream}
	e.start(c)
	return info, nil
}

func (e *Engine) roomForCall(learner auth.Learner, threadID string) error {
	if e.closing {
		return ErrClosing
	}
	if len(e.calls) >= e.Limits.Calls {
		return fault.New(fault.Limit, "this server holds at most %d calls", e.Limits.Calls)
	}
	return e.roomForVisitor(learner, threadID)
}

func (e *Engine) threadForCall(ctx context.Context, learner auth.Learner, req CallRequest) (string, error) {
	e.mu.Lock()
	err := e.roomForCall(learner, req.ThreadID) // so that a refused call costs nothing and leaves no empty thread
	e.mu.Unlock()
	switch {
	case err != nil:
		return "", err
	case req.Unbound && req.ThreadID != "":
		return "", fault.New(fault.Invalid, "an unbound call cannot have a thread_id")
	case req.Unbound:
		return "", learner.Terms.Spend(ctx)
	case req.ThreadID == "":
		thread, err := e.CreateThread(ctx, learner, req.Assistant)
		return thread.ID, err
	}
	thread, err := e.Thread(ctx, learner, req.ThreadID)
	if err == nil && thread.Assistant != req.Assistant {
		err = fault.New(fault.Invalid, "the thread is with assistant %q", thread.Assistant)
	}
	if err != nil {
		return "", err
	}
	return thread.ID, learner.Terms.Spend(ctx)
}

// Call finds one of the learner's live calls.
func (e *Engine) Call(learner auth.Learner, id string) (*Call, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if call := e.calls[id]; call != nil && call.conversation.learner.Key() == learner.Key() {
		return call, nil
	}
	return nil, fmt.Errorf("live call %w", store.ErrNotFound)
}

// Send adds typed words to a thread, and returns once they are stored. They go to
// the thread's call or reply if one is under way, and otherwise start a reply.
func (e *Engine) Send(ctx context.Context, learner auth.Learner, threadID string, req MessageRequest) (message Message, err error) {
	assistant, err := e.ThreadAssistant(ctx, learner, threadID)
	if err != nil {
		return message, err
	}
	text, err := e.admitText(ctx, learner, req.Text)
	if err != nil {
		return message, err
	}
	stored := make(chan error, 1)
	var c *conversation
	for err = ErrEnded; errors.Is(err, ErrEnded); {
		if c, err = e.conversationFor(learner, assistant, threadID, c); err != nil {
			return message, err
		}
		err = c.ask(func() (err error) {
			if c.call != nil && c.call.client == nil {
				c.end(endDropped, "The connection was lost.") // nobody would hear the answer
				return ErrEnded
			}
			if c.call == nil {
				c.page = req.Page
				c.checkPage()
			}
			c.setPageContext(req.Context)
			message, err = c.typed(text, stored)
			return err
		})
	}
	if err != nil {
		return message, err
	}
	return message, <-stored
}

func (e *Engine) cleanText(text string) (string, error) {
	if len(text) > int(e.Limits.ChatMessage) {
		return "", fault.New(fault.TooLarge, "the limit of a chat message is %d bytes", e.Limits.ChatMessage)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fault.New(fault.Invalid, "the message is empty")
	}
	return text, nil
}

// conversationFor returns the thread's conversation. If it has none, or only one
// that is known to have ended, a text reply is started.
func (e *Engine) conversationFor(learner auth.Learner, assistant *Assistant, threadID string, ended *conversation) (*conversation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.byThread[threadID]; c != nil && c != ended {
		return c, nil
	}
	if e.closing {
		return nil, ErrClosing
	}
	replies := 0
	for _, c := range e.byLearner[learner.Key()] {
		if e.calls[c.id] == nil && c.ctx.Err() == nil {
			replies++
		}
	}
	if replies >= maxTextReplies {
		return nil, fault.New(fault.Limit, "a learner may have %d text replies under way", maxTextReplies)
	}
	c := e.newConversation(learner, assistant, threadID, "")
	c.failover, c.connectAt = e.textOnly(), time.Now()
	e.start(c)
	return c, nil
}

// Stop ends a thread's text reply and cancels its cards. In a call it stops the speech.
func (e *Engine) Stop(ctx context.Context, learner auth.Learner, threadID string) error {
	if _, err := e.Thread(ctx, learner, threadID); err != nil {
		return err
	}
	e.mu.Lock()
	c := e.byThread[threadID]
	e.mu.Unlock()
	if c == nil {
		return nil
	}
	return c.stop(ctx, func(c *conversation) {
		if c.call != nil {
			c.playback.cut(everyReply)
		} else {
			c.end(endHangUp, "The reply was stopped.")
		}
	})
}

// start registers c and runs it. The caller holds e.mu.
func (e *Engine) start(c *conversation) {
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
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.byLearner[key] = slices.DeleteFunc(e.byLearner[key], func(other *conversation) bool { return other == c }); len(e.byLearner[key]) == 0 {
			delete(e.byLearner, key)
		}
	})
}

func (e *Engine) releaseCall(c *conversation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.calls, c.id)
}

func (e *Engine) releaseThread(c *conversation) {
	e.mu.Lock()
	if e.byThread[c.threadID] == c {
		delete(e.byThread, c.threadID)
	}
	e.mu.Unlock()
	e.Bus.Wake(c.threadID)
}

func (e *Engine) threadState(threadID string) State {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.byThread[threadID]; c != nil {
		return c.currentState()
	}
	return stateIdle
}

func (e *Engine) conversationsOf(learner auth.Learner) []*conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.byLearner[learner.Key()])
}

// Close ends every conversation and waits for them. Tools that are running get a
// few seconds to answer; after that their outcome is recorded as unknown.
func (e *Engine) Close() {
	const toolGrace = 5 * time.Second
	e.mu.Lock()
	e.closing = true
	var all []*conversation
	for _, conversations := range e.byLearner {
		all = append(all, conversations...)
	}
	e.mu.Unlock()
	for _, c := range all {
		c.post(func() { c.end(endShutdown, "The server is shutting down.") })
	}
	defer time.AfterFunc(toolGrace, e.Gate.Abandon).Stop()
	e.running.Wait()
}
