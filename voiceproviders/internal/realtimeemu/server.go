// Package realtimeemu is the server side of the protocol that OpenAI Realtime
// and xAI Realtime share. It has no code in common with the client side, so
// that one mistake cannot hide in both. Its only audio format is PCM.
package realtimeemu

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const path = "/v1/realtime"

// Object is a JSON object.
type Object = map[string]any

// Dialect is one vendor's form of the protocol.
type Dialect struct {
	// Admit upgrades a request, or turns it away as the vendor does and returns nil.
	Admit func(w http.ResponseWriter, r *http.Request) *socket.Conn
	// Initial is a new session's settings.
	Initial Settings
	// Update applies the session of a session.update, less its tools and instructions.
	Update func(settings *Settings, session Fields) *Fault
	// Describe returns the session for session.created and session.updated.
	Describe func(settings Settings) Object
	// Expire ends a connection that has reached Lifetime.
	Expire   func(conn *socket.Conn)
	Lifetime time.Duration
	// Grok turns on xAI's extensions and habits in the course of a conversation:
	// force_message, resumption, binary audio, pings, cumulative transcripts and
	// usage, and no conversation.item.done.
	Grok bool
}

// Quirks are things that the real services sometimes do. The zero value has none.
type Quirks struct {
	// Rate is used and confirmed, whatever rate was asked for.
	Rate int
	// Format is confirmed, whatever format was asked for.
	Format string
	// RefusedTools fail any session.update that declares one of them.
	RefusedTools []string
	// MostTools, if set, is how many a session.update may declare.
	MostTools int
	// NoDetection: turn detection is confirmed as off, whatever was asked for.
	NoDetection bool
	// Vanish: a reply that is stopped gets no response.done (xAI), so the
	// transcript of the next utterance begins with the last.
	Vanish bool
	// EarlyReply: response.created comes before speech_stopped (xAI).
	EarlyReply bool
	// RefuseCollisions: a request during a reply is an error, as it always is at
	// OpenAI. Otherwise xAI drops that reply for the new one.
	RefuseCollisions bool
	// IgnoreRequests: response.create gets no answer of any kind (xAI).
	IgnoreRequests bool
	// DropTyped: a resumed conversation lacks the typed messages (xAI).
	DropTyped bool
	// NoResumption: every connection starts a new conversation (xAI).
	NoResumption bool
	// Paraphrase is said in place of a sentence that the model is told to read out (OpenAI).
	Paraphrase string
}

// Server implements emulator.Emulator.
type Server struct {
	emulator.Base
	script  emulator.Script
	dialect Dialect

	mu            sync.Mutex
	quirks        Quirks
	crossing      bool
	conversations map[string]*conversation
}

// New returns a server that speaks dialect.
func New(script emulator.Script, dialect Dialect) *Server {
	return &Server{script: script, dialect: dialect, conversations: map[string]*conversation{}}
}

// Config implements emulator.Emulator.
func (s *Server) Config(address string) voiceproviders.Config {
	return voiceproviders.Config{APIKey: emulator.Key, URL: "ws://" + address + path}
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Refused(w) {
		return
	}
	if r.URL.Path != path {
		http.NotFound(w, r)
		return
	}
	ws := s.dialect.Admit(w, r)
	if ws == nil {
		return
	}
	c := &conn{Server: s, ws: ws, settings: s.dialect.Initial, gone: make(chan struct{})}
	c.settings.Model = r.URL.Query().Get("model")
	defer s.Track(c)()
	if previous := s.join(r.URL.Query().Get("conversation_id"), c); previous != nil {
		_ = previous.Close()
		<-previous.gone
	}
	defer s.leave(c)
	c.serve(r.Context())
}

// join gives c the kept conversation with this id, or a new one. It returns the
// connection that held it until now.
func (s *Server) join(id string, c *conn) (previous *conn) {
	const keptFor = 30 * time.Minute
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, kept := range s.conversations {
		if kept.holder == nil && time.Since(kept.left) > keptFor {
			delete(s.conversations, id)
		}
	}
	joined := s.conversations[id]
	if joined == nil || s.quirks.NoResumption {
		joined = &conversation{id: newID("conv")}
		s.conversations[joined.id] = joined
	}
	previous, joined.holder, c.conversation = joined.holder, c, joined
	return previous
}

func (s *Server) leave(c *conn) {
	defer close(c.gone)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.conversation.holder == c {
		c.conversation.holder, c.conversation.left = nil, time.Now()
		if !c.settings.Resumption {
			delete(s.conversations, c.conversation.id)
		}
	}
}

func (s *Server) each(do func(c *conn)) {
	for _, open := range s.Open() {
		if c, ok := open.(*conn); ok {
			do(c)
		}
	}
}

// Expire implements emulator.Emulator.
func (s *Server) Expire() { s.each(func(c *conn) { s.dialect.Expire(c.ws) }) }

// Inject sends a text frame, as it is, on every connection.
func (s *Server) Inject(frame string) { s.each(func(c *conn) { _ = c.ws.SendText([]byte(frame)) }) }

// SetQuirks replaces the quirks, also for open connections.
func (s *Server) SetQuirks(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
}

func (s *Server) quirk() Quirks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quirks
}

// CrossNextMessage opens a reply just before the next item or request is read,
// as turn detection does when the learner stops speaking at that moment.
func (s *Server) CrossNextMessage() { s.swapCrossing(true) }

func (s *Server) swapCrossing(next bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, s.crossing = s.crossing, next
	return was
}

// ForgetOpenCalls takes the unanswered calls out of every conversation, live or kept.
func (s *Server) ForgetOpenCalls() {
	s.mu.Lock()
	all := make([]*conversation, 0, len(s.conversations))
	for _, c := range s.conversations {
		all = append(all, c)
	}
	s.mu.Unlock()
	for _, c := range all {
		c.mu.Lock()
		c.forgetOpenCalls()
		c.mu.Unlock()
	}
}

func newID(kind string) string { return kind + "_" + rand.Text()[:20] }
