package cascade

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// hearingBacklog is how many reports from the ears may wait for the listener.
const hearingBacklog = 64

// Open starts a session on the halves that connect returns. If connect fails, it
// may still return a Close, to free what it did open.
func Open(setup voiceproviders.Setup, listener voiceproviders.Listener, connect func(Inbox) (Halves, error)) (voiceproviders.Session, error) {
	s := &session{
		setup: setup, listener: listener, history: newHistory(setup.History),
		floor: make(chan struct{}, 1), wake: make(chan struct{}, 1), hearing: make(chan func(), hearingBacklog),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	var err error
	if s.halves, err = connect(Inbox{s}); err != nil {
		s.Close()
		return nil, err
	}
	if setup.Greeting != "" {
		greeting := s.newReply(setup.Greeting)
		s.history.reserve(greeting.id)
		s.scripted = append(s.scripted, greeting)
	}
	s.running.Go(s.hear)
	s.running.Go(s.converse)
	if _, live := s.halves.Voice.(LiveVoice); live {
		return announcer{s}, nil
	}
	return s, nil
}

// session has two goroutines: hear applies what the ears report, and converse
// runs the replies one after another.
type session struct {
	setup    voiceproviders.Setup
	listener voiceproviders.Listener
	halves   Halves

	ctx     context.Context // ends with the session
	cancel  context.CancelFunc
	running sync.WaitGroup
	closing sync.Once
	serial  atomic.Int64
	floor   chan struct{} // held while calling the listener; taken before mu
	wake    chan struct{} // there may be a reply to start
	hearing chan func()

	mu         sync.Mutex
	history    history
	latest     *reply   // the reply that is running, or else the last one
	scripted   []*reply // fixed sentences that wait their turn
	turn       *Turn    // the latest turn, until it ends
	unanswered bool     // the model has yet to finish answering a turn or a result
	due        bool     // and it should do so unasked
	asked      bool     // a Respond awaits its reply
	unclear    bool     // NotUnderstood is to be said
}

func (s *session) SendAudio(pcm []int16) {
	if s.halves.Ears != nil && s.ctx.Err() == nil {
		s.halves.Ears.SendAudio(pcm)
	}
}

func (s *session) SendResult(result llm.ToolResult) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.history.answer(result) {
		return voiceproviders.ErrCallForgotten
	}
	s.unanswered = true
	return nil
}

// Respond may cross with a reply that the learner's speech set off. If that one
// calls tools, the messages wait for the Respond that follows the results.
func (s *session) Respond(messages []llm.Message) {
	s.update(func() {
		s.history.hold(messages...)
		s.asked = !s.history.waiting()
	})
}

func (s *session) Interrupt(cut voiceproviders.Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.trim(cut.Reply, cut.Text)
	for _, r := range s.scripted {
		if r.id == cut.Reply {
			r.cancel()
		}
	}
	if r := s.latest; r != nil && r.id == cut.Reply {
		r.trimmed = true
		r.cancel()
		if voice, live := s.halves.Voice.(LiveVoice); live && r.ended {
			voice.Hush()
		}
	}
}

func (s *session) Close() {
	s.closing.Do(func() {
		s.cancel()
		s.running.Wait()
		if s.halves.Close != nil {
			s.halves.Close()
		}
	})
}

type announcer struct{ *session }

func (a announcer) Announce(id, text string) {
	r := a.newReply(text)
	r.id = id
	a.update(func() { a.scripted = append(a.scripted, r) })
}

func (s *session) hear() {
	for {
		select {
		case step := <-s.hearing:
			step()
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *session) post(step func()) {
	select {
	case s.hearing <- step:
	case <-s.ctx.Done():
	}
}

func (s *session) converse() {
	for s.ctx.Err() == nil {
		if r := s.next(); r != nil {
			r.run()
			continue
		}
		select {
		case <-s.wake:
		case <-s.ctx.Done():
		}
	}
}

// update changes the state, and has converse look at it again.
func (s *session) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// next picks the reply to run now, if any.
func (s *session) next() *reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := s.turn == nil
	switch {
	case len(s.scripted) > 0:
		s.latest, s.scripted = s.scripted[0], s.scripted[1:]
	case s.unclear && quiet:
		s.latest, s.unclear = s.newReply(NotUnderstood), false
	case s.asked || s.due && quiet:
		prompt, asked := s.history.prompt(), s.asked
		s.unanswered, s.due, s.asked = false, false, false
		if prompt == nil && !asked {
			return nil
		}
		s.latest = s.newReply("") // with no prompt it stays empty: all has been answered
		s.latest.prompt = prompt
		s.history.reserve(s.latest.id)
	default:
		return nil
	}
	return s.latest
}

// bargeIn cuts the running reply. If none of it was heard, and the sound proves
// to be only noise, the model is asked again. The caller holds mu.
func (s *session) bargeIn() {
	if r := s.latest; r != nil && r.ctx.Err() == nil {
		r.cancel()
		s.unanswered = s.unanswered || r.prompt != nil
	}
}

// withFloor runs deliver as the listener's only caller, unless the session is over.
func (s *session) withFloor(deliver func()) {
	s.floor <- struct{}{}
	defer func() { <-s.floor }()
	if s.ctx.Err() == nil {
		deliver()
	}
}

func (s *session) emit(event voiceproviders.Event) {
	s.withFloor(func() { s.listener.Event(event) })
}

func (s *session) end(err error) {
	s.withFloor(func() {
		s.cancel()
		s.listener.Event(voiceproviders.Closed{Err: err})
	})
}

// trouble reports a failure of the ears or the voice.
func (s *session) trouble(err error) {
	if e, ok := errors.AsType[*upstream.Error](err); ok && e.Cause != upstream.RateLimited && e.Cause != upstream.BadRequest {
		s.end(err)
		return
	}
	s.emit(voiceproviders.Failed{Err: err})
}
