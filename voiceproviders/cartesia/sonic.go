package cartesia

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

const (
	// longestPassage, in bytes, bounds what a barge-in wastes: Sonic finishes what it has begun.
	longestPassage = 300
	stalledAfter   = 5 * time.Second
	attempts       = 3
	retryStep      = 300 * time.Millisecond
)

type request struct {
	Context     string `json:"context_id"`
	Transcript  string `json:"transcript"`
	Continue    bool   `json:"continue"`
	Model       string `json:"model_id"`
	Voice       string `json:"voice"`
	Language    string `json:"language,omitempty"`
	Format      format `json:"output_format"`
	Timestamps  bool   `json:"add_timestamps"`
	BufferDelay int    `json:"max_buffer_delay_ms"`
	Generation  struct {
		Speed *float64 `json:"speed"`
	} `json:"generation_config,omitzero"`
}

type format struct {
	Container string `json:"container"`
	Encoding  string `json:"encoding"`
	Rate      int    `json:"sample_rate"`
}

type response struct {
	Type    string      `json:"type"`
	Context string      `json:"context_id"`
	Data    live.Base64 `json:"data"`
	Times   struct {
		Words []string  `json:"words"`
		End   []float64 `json:"end"`
	} `json:"word_timestamps"`
	problem
}

// sonic speaks on the TTS socket. Each passage is a whole context of its own, so
// none can expire while the model thinks, and no id is used twice.
type sonic struct {
	provider *provider
	request  request
	link     *link                      // owned by Speak; replaced once it has died
	current  atomic.Pointer[generation] // frames of any other are dropped

	// Owned by the reader.
	decoder live.Decoder[response]
	pcm     []int16
}

// generation is one request. The reader owns its passage until done or link.dead.
type generation struct {
	id      string
	passage *passage
	stall   *time.Timer
	done    chan error
}

func (p *provider) newSonic(language string) *sonic {
	s := &sonic{provider: p, request: p.request}
	s.request.Language = language
	s.decoder = live.Decoder[response]{Key: `"data"`, Sound: func(r *response) *live.Base64 { return &r.Data }}
	return s
}

func (s *sonic) connect(ctx context.Context) (err error) {
	if s.link == nil || !s.link.alive() {
		s.close()
		s.link, err = s.provider.dial(ctx, "/tts/websocket", s.read, nil)
	}
	return err
}

func (s *sonic) close() {
	if s.link != nil {
		s.link.close()
	}
}

// Speak implements cascade.Voice. Clauses that are already waiting are said
// together, which sounds better.
func (s *sonic) Speak(ctx context.Context, clauses <-chan string, out cascade.Output) error {
	var elapsed time.Duration
	for text := range clauses {
		for len(clauses) > 0 && len(text) < longestPassage {
			text += <-clauses
		}
		p := &passage{out: out, unsaid: text, elapsed: elapsed}
		if err := s.say(ctx, p); err != nil {
			return err
		}
		elapsed = p.elapsed
	}
	return nil
}

// say goes on from the first word not yet heard if the socket drops.
func (s *sonic) say(ctx context.Context, p *passage) error {
	for attempt := 0; ; attempt++ {
		err := s.generate(ctx, p)
		if !upstream.Retryable(err) || attempt+1 == attempts {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * retryStep):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// tag is the start of one of Sonic's inline controls, such as <break time="9s"/>.
var tag = regexp.MustCompile(`<(/?\pL)`)

func (s *sonic) generate(ctx context.Context, p *passage) error {
	if err := ctx.Err(); err != nil || !p.begin() {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	request := s.request
	request.Context, request.Transcript = rand.Text(), tag.ReplaceAllString(strings.TrimSpace(p.unsaid), " $1")
	g := &generation{id: request.Context, passage: p, stall: time.NewTimer(stalledAfter), done: make(chan error, 1)}
	defer g.stall.Stop()
	s.current.Store(g)
	defer s.current.Store(nil)
	_ = s.link.conn.SendJSON(request) // if it fails, reading tells why

	select {
	case err := <-g.done:
		return err
	case <-s.link.dead:
		return s.link.err
	case <-g.stall.C:
		_ = s.link.conn.Close()
		<-s.link.dead
		return s.provider.Error(upstream.Dropped, "Sonic sent nothing for "+stalledAfter.String())
	case <-ctx.Done():
		_ = s.link.conn.SendJSON(map[string]any{"context_id": g.id, "cancel": true}) // it is not acknowledged
		return ctx.Err()
	}
}

func (s *sonic) read(frame []byte) error {
	message, err := s.decoder.Decode(frame)
	if err != nil {
		return s.provider.Error(upstream.Malformed, err.Error())
	}
	if message.Type == "error" && message.Context == "" {
		return s.provider.reported(message.problem)
	}
	g := s.current.Load()
	if g == nil || g.id != message.Context {
		return nil
	}
	g.stall.Reset(stalledAfter)
	switch message.Type {
	case "chunk":
		if s.pcm, err = media.AppendFromBase64(s.pcm[:0], message.Data); err != nil {
			return s.provider.Error(upstream.Malformed, err.Error())
		}
		g.passage.sound(s.pcm)
	case "timestamps":
		g.passage.time(message.Times.Words, message.Times.End)
	case "done":
		g.passage.finish()
		s.end(g, nil)
	case "error":
		s.end(g, s.provider.reported(message.problem))
	}
	return nil
}

func (s *sonic) end(g *generation, err error) {
	s.current.CompareAndSwap(g, nil)
	g.done <- err
}
