package elevenlabs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	// activityEvery keeps the agent from prodding a learner who is reading a card.
	activityEvery = 3 * time.Second
	// The service pings about every 2 s. Ours is for an agent that has that turned off.
	pingEvery = 15 * time.Second
	deadAfter = 45 * time.Second
)

// session is one conversation. A goroutine reads, and a second one keeps time.
// A send that fails is left for the reader to explain.
type session struct {
	provider   *provider
	agent      *agent
	conn       *socket.Conn
	secrets    []string
	outputRate int
	opened     time.Time
	cancel     context.CancelFunc
	workers    sync.WaitGroup

	// SendAudio's own.
	resampler *media.Resampler // nil if the agent takes our rate
	resampled []int16
	frame     []byte

	feed *live.Feed // its lock guards everything below
	speech
	unanswered []llm.Message   // the end of the history, until the talk moves on
	seen, open map[string]bool // ids of calls
	utterances int
	tentative  string // of the utterance under way
	typed      bool   // the next interruption is our own text's doing
	complaint  string // an error event, which a close may follow

	billed, stirred, pinged time.Time
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	a, err := p.agent(ctx, languageCode(setup.Language))
	if err != nil {
		return nil, err
	}
	s := p.newSession(a, listener)
	if err := s.connect(ctx, p.initiation(a, setup)); err != nil {
		p.doubt(a, err)
		return nil, err
	}
	if s.unanswered = live.Unanswered(setup.History); len(setup.History) > 0 {
		_ = s.conn.SendJSON(object{"type": "contextual_update", "text": recap(setup.History)})
	}
	if setup.Greeting != "" {
		s.feed.Expect()
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(s.run)
	s.workers.Go(func() { s.feed.Keep(ctx, s.tick) })
	return s, nil
}

func (p *provider) newSession(a *agent, listener voiceproviders.Listener) *session {
	now := time.Now()
	return &session{
		provider: p, agent: a, feed: live.NewFeed(listener), opened: now, billed: now, pinged: now,
		seen: map[string]bool{}, open: map[string]bool{}, speech: speech{turn: -1},
	}
}

func (s *session) connect(ctx context.Context, initiation object) error {
	p := s.provider
	address, secrets, err := p.signedURL(ctx, s.agent)
	if err != nil {
		return err
	}
	s.secrets = secrets
	if s.conn, err = p.Connect(ctx, remote.Handshake{Address: address, Secrets: secrets, Hello: initiation, Read: s.awaitMetadata}); err != nil {
		return err
	}
	s.conn.SetIdleTimeout(deadAfter)
	return nil
}

// awaitMetadata takes the formats from the conversation, which knows better than the stored agent.
func (s *session) awaitMetadata(conn *socket.Conn, frame []byte) (bool, error) {
	var m message
	if err := json.Unmarshal(frame, &m); err != nil {
		return false, s.provider.Error(upstream.Malformed, err.Error())
	}
	switch m.Type {
	case "ping":
		_ = conn.SendJSON(m.pong())
	case "error", "client_error":
		return false, s.provider.Explain(m.Error.cause(), m.complaint(), s.secrets...)
	case "queue_status":
		return false, s.queued(&m)
	case "conversation_initiation_metadata":
		input := rateOf(m.Metadata.Input)
		if s.outputRate = rateOf(m.Metadata.Output); input == 0 || s.outputRate == 0 {
			return false, s.provider.Error(upstream.BadRequest, fmt.Sprintf("the agent takes %q and gives %q; both must be PCM", m.Metadata.Input, m.Metadata.Output))
		}
		if input != preferredRate {
			s.resampler = media.NewResampler(preferredRate, input)
		}
		return true, nil
	}
	return false, nil
}

func (s *session) run() {
	defer s.cancel()
	lost := s.read()
	_ = s.conn.Close()
	s.feed.Step(func() {
		if s.complaint != "" {
			lost = s.provider.Explain(lost.Cause, s.complaint+"; "+lost.Detail, s.secrets...)
		}
		// The close at the length cap need not say why.
		if limit := s.agent.Config.Conversation.MaxSeconds; lost.Cause == upstream.Dropped && limit > 0 && time.Since(s.opened).Seconds() >= limit {
			lost.Cause = upstream.Expired
		}
		s.provider.doubt(s.agent, lost)
		s.bill()
		s.feed.Emit(voiceproviders.Closed{Err: lost})
		s.feed.Shut()
	})
}

func (s *session) read() *upstream.Error {
	decoder := newDecoder()
	for {
		frame, _, err := s.conn.Receive()
		if err != nil {
			return s.provider.Lost(err, s.secrets...)
		}
		m, err := decoder.Decode(frame)
		if err == nil {
			s.feed.Step(func() { err = s.receive(m) })
		}
		if known, ok := errors.AsType[*upstream.Error](err); ok {
			return known
		} else if err != nil {
			return s.provider.Error(upstream.Malformed, err.Error())
		}
	}
}

// SendAudio passes silence on too: turns end, and the socket lives, only while sound flows.
func (s *session) SendAudio(pcm []int16) {
	if s.resampler != nil {
		s.resampled = s.resampler.Append(s.resampled[:0], pcm)
		pcm = s.resampled
	}
	if len(pcm) > 0 && !s.conn.Congested() {
		s.frame = append(media.AppendBase64(append(s.frame[:0], `{"user_audio_chunk":"`...), pcm), `"}`...)
		_ = s.conn.SendText(s.frame)
	}
}

// SendResult never sets is_error, with which the service may hide the words from the model.
func (s *session) SendResult(result llm.ToolResult) error {
	s.feed.Lock()
	defer s.feed.Unlock()
	if !s.open[result.CallID] {
		return voiceproviders.ErrCallForgotten
	}
	if delete(s.open, result.CallID); len(s.open) == 0 {
		s.expectReply()
		s.muted = false // the answer may carry the id of the reply that was cut
	}
	output := result.Output
	if result.Failed {
		failure, _ := json.Marshal(live.Failure(result)) // only strings and a flag
		output = string(failure)
	}
	_ = s.conn.SendJSON(object{"type": "client_tool_result", "tool_call_id": result.CallID, "result": output, "is_error": false})
	return nil
}

func (s *session) Respond(messages []llm.Message) {
	s.feed.Lock()
	defer s.feed.Unlock()
	_ = s.conn.SendJSON(object{"type": "user_message", "text": strings.Join(live.Prompt(messages, s.unanswered), "\n\n")})
	s.typed = true
	s.expectReply()
}

func (s *session) expectReply() {
	s.unanswered, s.untold = nil, ""
	s.feed.Expect()
}

// Interrupt can only look away: the service has no message that cancels a reply.
func (s *session) Interrupt(cut voiceproviders.Cut) {
	s.feed.Lock()
	defer s.feed.Unlock()
	if cut.Reply != "" && cut.Reply == s.feed.Active() {
		s.muted = true
		s.endReply()
		s.feed.Wake()
	}
}

func (s *session) Close() {
	s.feed.Lock()
	s.feed.Shut()
	s.feed.Unlock()
	s.conn.CloseWith(websocket.CloseNormalClosure, "")
	s.workers.Wait()
}

func (s *session) tick() {
	if s.ranDry() {
		s.endReply()
	}
	if s.feed.Overdue() { // pings go on even when the agent is gone
		s.feed.Fail(live.NoReply(vendor.Label))
	}
	// Sent at any other time, this would keep the agent from taking its turn.
	if len(s.open) > 0 && time.Since(s.stirred) >= activityEvery {
		s.stirred = time.Now()
		_ = s.conn.SendJSON(object{"type": "user_activity"})
	}
	if time.Since(s.pinged) >= pingEvery {
		s.pinged = time.Now()
		_ = s.conn.Ping()
	}
}

// bill reports the time since it last did, which is what ElevenLabs charges for.
func (s *session) bill() {
	if elapsed := time.Since(s.billed); elapsed > 0 {
		s.billed = s.billed.Add(elapsed)
		s.feed.Emit(voiceproviders.Used{Usage: llm.Usage{AudioSeconds: elapsed.Seconds()}})
	}
}
