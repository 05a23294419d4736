// Package geminiemu is a strict emulator of Gemini Live, and of the
// text-to-speech models beside it. It takes JSON names only in camel case.
package geminiemu

import (
	"cmp"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// Notice is how long a connection lasts after its goAway.
const Notice = 50 * time.Second

const (
	livePath   = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"
	outputRate = 24000
)

type object = live.Object

// Quirks are things that the real service has been seen to do.
type Quirks struct {
	RepeatCalls     bool          // a call comes as a part of the turn, and again as a toolCall
	RareHandles     bool          // a connection gets only its first resumption handle
	LostHandles     bool          // no handle is honoured
	LateTranscripts bool          // both transcripts follow the reply's sound
	SetupDelay      time.Duration // before setupComplete
}

// Server implements emulator.Emulator.
type Server struct {
	emulator.Base
	script emulator.Script

	mu          sync.Mutex
	quirks      Quirks
	handles     map[string]snapshot
	resumptions int
}

// New returns an emulator that follows script.
func New(script emulator.Script) *Server {
	return &Server{script: script, handles: map[string]snapshot{}}
}

// Config implements emulator.Emulator.
func (s *Server) Config(address string) voiceproviders.Config {
	return voiceproviders.Config{APIKey: emulator.Key, URL: "ws://" + address}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Refused(w) {
		return
	}
	if r.URL.Query().Has("key") {
		s.Violate("the API key is in the URL, where logs keep it")
	}
	key := cmp.Or(r.Header.Get("x-goog-api-key"), r.URL.Query().Get("key"))
	route := path.Clean(r.URL.Path)
	model, generates := strings.CutSuffix(strings.TrimPrefix(route, "/v1beta/models/"), ":generateContent")
	switch {
	case route == livePath:
		if conn, err := socket.Upgrade(w, r); err == nil {
			c := &conversation{server: s, conn: conn, key: key, over: make(chan struct{})}
			defer s.Track(c)()
			c.serve()
		}
	case generates && r.Method == http.MethodPost:
		s.textToSpeech(w, r, key, model)
	default:
		s.Violate("%s %s is not served", r.Method, route)
		http.NotFound(w, r)
	}
}

// SetQuirks changes how the emulator behaves from now on.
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

// Resumptions counts the connections that took up an earlier conversation.
func (s *Server) Resumptions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resumptions
}

// Languages lists the hints for transcription that the open connections gave.
func (s *Server) Languages() (hints []string) {
	s.each(func(c *conversation) {
		if c.setup != nil && c.setup.InputAudioTranscription != nil {
			hints = append(hints, c.setup.InputAudioTranscription.LanguageCodes...)
		}
	})
	return hints
}

func (s *Server) each(do func(*conversation)) {
	for _, open := range s.Open() {
		c := open.(*conversation)
		c.Do(func() { do(c) })
	}
}

// Expire sends goAway, and throws out whoever is still connected after Notice.
func (s *Server) Expire() { s.each((*conversation).goAway) }

// Withdraw cancels every open call.
func (s *Server) Withdraw() { s.each((*conversation).withdraw) }

// Send puts a frame of the test's own on every connection.
func (s *Server) Send(frame string) {
	s.each(func(c *conversation) { _ = c.conn.SendText([]byte(frame)) })
}

// HangUp closes every connection with a close frame.
func (s *Server) HangUp(code int, reason string) {
	for _, open := range s.Open() {
		open.(*conversation).conn.CloseWith(code, reason)
	}
}

// refusal is how the service says no: it closes the socket.
type refusal struct {
	code   int
	reason string
	honest bool // a correct client can meet it too
}

func invalid(reason string) *refusal {
	return &refusal{code: websocket.CloseInvalidFramePayloadData, reason: reason}
}
