package realtimeapi

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// session is one conversation, over one link after another. It has two
// goroutines: run reads the link, and watch keeps time.
type session struct {
	provider *Provider
	log      *slog.Logger
	listener voiceproviders.Listener
	resumes  bool
	mic      microphone
	stop     context.CancelFunc
	running  sync.WaitGroup

	// speaking is held, before mu, from a change of state until the listener has
	// been told of it. The session's methods never take it.
	speaking sync.Mutex
	news     []voiceproviders.Event
	pcm      []int16

	mu     sync.Mutex
	link   *link // nil between connections
	closed bool
	sent   int // numbers the client events
	alarm  *time.Timer
	turn   turn
	ledger ledger
	reply  *reply   // the active one
	past   []*reply // those that may still be playing
	billed float64

	heard     []*utterance
	runningOn *utterance // the latest, until a reply ends: see Dialect.RunsOn
}

func startSession(l *link, setup voiceproviders.Setup, listener voiceproviders.Listener, resumes bool) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{
		provider: l.Provider, log: l.log, listener: listener, resumes: resumes, stop: stop,
		link: l, alarm: time.NewTimer(answerTime), ledger: ledger{calls: map[string]callState{}},
		turn: turn{greeting: setup.Greeting},
	}
	for _, item := range historyItems(setup.History) {
		s.add(entry{item: item})
	}
	s.ask()
	s.mic.attach(l)
	s.running.Go(func() { s.run(ctx, l) })
	s.running.Go(func() { s.watch(ctx) })
	return s
}

// SendAudio implements voiceproviders.Session.
func (s *session) SendAudio(pcm []int16) { s.mic.send(pcm) }

// SendResult implements voiceproviders.Session.
func (s *session) SendResult(result llm.ToolResult) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	if s.ledger.calls[result.CallID] != callOpen {
		return voiceproviders.ErrCallForgotten
	}
	s.ledger.calls[result.CallID] = callOver
	s.add(entry{item: outputItem(result.CallID, result.Output), result: &result})
	return nil
}

// Respond implements voiceproviders.Session.
func (s *session) Respond(messages []llm.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	for _, message := range messages {
		s.add(entry{item: textItem(message)})
	}
	s.turn.wanted, s.turn.refusals = true, 0
	s.ask()
}

// Close implements voiceproviders.Session.
func (s *session) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stop()
	s.running.Wait()
}

// run follows one link after another, until one cannot be replaced.
func (s *session) run(ctx context.Context, l *link) {
	defer s.stop()
	defer s.mic.close()
	var tries int
	for {
		err := s.follow(l)
		s.mic.detach()
		_ = l.conn.Close()
		if l = s.resume(ctx, l, err, &tries); l == nil {
			s.update(func() {
				s.tell(voiceproviders.Closed{Err: err})
				s.closed = true
			})
			return
		}
	}
}

// follow acts on a link's messages until it fails.
func (s *session) follow(l *link) error {
	for {
		data, err := l.receive()
		if err == nil {
			err = s.read(l, data)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) read(l *link, data []byte) error {
	if piece, ok := scanSound(data); ok {
		return s.play(piece, l.outRate)
	}
	e, err := l.parse(data)
	switch {
	case err != nil:
	case e.Type == conversationCreated:
		l.conversation = e.Conversation.ID
	case e.Type == audioDelta:
		err = s.play(sound{[]byte(e.ResponseID), []byte(e.ItemID), []byte(e.Delta)}, l.outRate)
	default:
		s.update(func() { err = s.handle(e) })
	}
	return err
}

func (s *session) handle(e event) error {
	switch e.Type {
	case itemAdded, itemCreated:
		s.ledger.acknowledge(e.Item)
	case speechStarted:
		s.speechStarted()
	case speechStopped:
		s.speechStopped()
	case heardDelta, heardUpdated, heardCompleted, heardFailed:
		s.transcribed(e)
	case responseCreated:
		return s.replyStarted(e.Response.ID)
	case textDelta, textDone:
		s.replyText(e)
	case argumentsDone, outputItemDone:
		s.callEnded(e)
	case responseDone:
		return s.replyDone(e)
	case errorEvent:
		return s.refused(e.Error)
	}
	return nil
}

// watch pings the link, rings the alarm, and closes the link when ctx ends.
func (s *session) watch(ctx context.Context) {
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-s.alarm.C:
			s.update(s.overdue)
		case <-ticker.C:
			s.update(func() {
				if s.link != nil {
					_ = s.link.conn.Ping() // the reader reports a broken link
					s.checkStall()
				}
			})
		case <-ctx.Done():
			s.mu.Lock()
			l := s.link
			s.mu.Unlock()
			if l != nil {
				_ = l.conn.Close()
			}
			return
		}
	}
}

// update changes the state of an open session, then passes on what change told.
// The listener runs without mu, so it may wait for a caller of the session.
func (s *session) update(change func()) {
	s.speaking.Lock()
	defer s.speaking.Unlock()
	s.mu.Lock()
	if !s.closed {
		change()
	}
	s.mu.Unlock()
	for _, event := range s.news {
		s.listener.Event(event)
	}
	s.news = s.news[:0]
}

// tell queues an event for the listener. It is called inside update.
func (s *session) tell(event voiceproviders.Event) { s.news = append(s.news, event) }
