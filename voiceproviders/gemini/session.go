package gemini

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

const (
	audioOpening = `{"realtimeInput":{"audio":{"mimeType":"audio/pcm;rate=24000","data":"`
	audioClosing = `"}}}`
)

// session is one conversation, over one connection after another. A goroutine
// reads, and a second one keeps time.
type session struct {
	provider *provider
	setup    object // the reader's, once it runs
	schemas  map[string]*toolschema.Schema
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	feed *live.Feed // its lock guards everything below
	link
	frame      []byte
	unanswered []llm.Message // the end of the history, until the talk moves on

	// The model's turn lasts from its first output until turnComplete, which
	// waits out the time that the speech takes to play.
	turnOpen   bool
	thinking   bool // the turn is over, but more will follow unasked
	muted      bool // the turn's reply was cut
	superseded bool // our own text is about to interrupt the turn

	// The learner's latest utterance.
	utterances int
	heard      string
	final      bool
	heardAt    time.Time // zero once the model has begun to answer
	speaking   bool
	hasEdges   bool // this model reports where speech starts and stops

	calls  map[string]bool // every id so far, and whether it is open
	open   int
	partly bool     // some results are in, and the reply awaits the others
	held   []object // of those, the ones not sent yet
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	declarations, schemas := p.declare(setup.Tools)
	s := &session{
		provider: p, setup: p.setupMessage(setup, declarations), schemas: schemas,
		feed: live.NewFeed(listener), unanswered: live.Unanswered(setup.History), calls: map[string]bool{},
	}
	history := p.turns(setup.History)
	if s.seeded = len(history) > 0; s.seeded {
		s.setup["historyConfig"] = object{"initialHistoryInClientContent": true}
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	s.attach(conn)
	if s.seeded {
		s.send(clientContent(history))
	}
	if setup.Greeting != "" {
		s.ask([]string{fmt.Sprintf("%sGreet the user. Say exactly this, and nothing else: %q", live.Notice, setup.Greeting)})
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { s.run(ctx, conn) })
	s.workers.Go(func() { s.feed.Keep(ctx, s.tick) })
	return s, nil
}

// SendAudio passes silence on too: the newer models end a turn only while sound flows.
func (s *session) SendAudio(pcm []int16) {
	s.feed.Lock()
	defer s.feed.Unlock()
	if s.conn != nil && s.conn.Congested() {
		return
	}
	if !s.leaveBy.IsZero() && media.Level(pcm) > speechLevel {
		s.stirred = time.Now()
	}
	s.frame = append(media.AppendBase64(append(s.frame[:0], audioOpening...), pcm), audioClosing...)
	s.write(s.frame)
}

// SendResult lets only the last of several results draw a reply.
func (s *session) SendResult(result llm.ToolResult) error {
	s.feed.Lock()
	defer s.feed.Unlock()
	if !s.settle(result.CallID) {
		return voiceproviders.ErrCallForgotten
	}
	s.handle, s.partly = "", s.open > 0
	response := functionResponse(result)
	if s.provider.schedules {
		if response["scheduling"] = "WHEN_IDLE"; s.partly {
			response["scheduling"] = "SILENT"
		}
	}
	s.held = append(s.held, response)
	if !s.partly || s.speaking || s.provider.schedules || s.provider.blocking {
		s.release()
	}
	if !s.partly {
		s.feed.Expect()
	}
	return nil
}

// settle closes a call, and reports whether it was open.
func (s *session) settle(id string) bool {
	if !s.calls[id] {
		return false
	}
	s.calls[id] = false
	s.open--
	return true
}

// release sends the results in hand. They wait only for a model that answers
// every batch, and only until the learner speaks.
func (s *session) release() {
	if len(s.held) > 0 {
		s.send(object{"toolResponse": object{"functionResponses": s.held}})
		s.held = nil
	}
}

func (s *session) Respond(messages []llm.Message) {
	s.feed.Lock()
	defer s.feed.Unlock()
	s.ask(live.Prompt(messages, s.unanswered))
}

func (s *session) ask(texts []string) {
	s.handle, s.unanswered, s.superseded = "", nil, s.turnOpen
	s.feed.Expect()
	if s.provider.realtimeText {
		s.send(object{"realtimeInput": object{"text": strings.Join(texts, "\n\n")}})
	} else {
		s.send(clientContent([]turn{{"user", textParts(texts...)}}))
	}
}

// Interrupt can only look away: Gemini has no message that cancels a reply.
func (s *session) Interrupt(cut voiceproviders.Cut) {
	s.feed.Lock()
	defer s.feed.Unlock()
	if cut.Reply != "" && cut.Reply == s.feed.Active() {
		s.muted = true
		s.feed.End()
		s.feed.Wake()
	}
}

func (s *session) Close() {
	s.feed.Lock()
	s.feed.Shut()
	conn := s.conn
	s.feed.Unlock()
	s.cancel()
	if conn != nil {
		conn.CloseWith(websocket.CloseNormalClosure, "")
	}
	s.workers.Wait()
}

func (s *session) tick() {
	if !s.heardAt.IsZero() && !s.speaking && time.Since(s.heardAt) >= answerWait {
		s.closeUtterance() // the model may choose not to answer
		s.heardAt = time.Time{}
	}
	if s.speaking {
		s.feed.Postpone()
	}
	if s.feed.Overdue() {
		s.feed.Fail(live.NoReply(vendor.Label))
	}
	s.tend()
}
