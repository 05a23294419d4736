// Package anamemu is a strict stand-in for Anam: its REST calls, its signalling
// socket and a real WebRTC engine that sends Opus speech and a moving face. It
// has no model of its own, hands out no ICE server and binds loopback only.
//
// It is as awkward as the protocol allows. The engine's host has a path, its
// candidates come before its answer and name no section, its packets carry header
// extensions, its SDP holds the session id, and sessions alternate between H.264 and VP8.
package anamemu

import (
	"net/http"
	"slices"
	"sync"

	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/vnet"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const enginePath = "/v1/webrtc/engines/e1"

// Quirks vary what the real service may vary. They apply to sessions started afterwards.
type Quirks struct {
	// Codec is the video's MIME type. Empty alternates, starting with H.264.
	Codec string
	// Picture, if set, returns what to send in place of each frame of the clip.
	Picture func(frame []byte) []byte
	// Instant: speech starts at once, not at the next beat of the engine's 20 ms clock.
	Instant bool
	// MostSessions may be open at once; zero means any number.
	MostSessions int
	// Refusal, if its Status is set, answers every request for a session.
	Refusal Refusal
	// OldEngine announces and sends no heartbeat acknowledgements.
	OldEngine bool
	// EarlyText reports speech and its end when the text arrives, ahead of the sound.
	EarlyText bool
	// NoText never reports the avatar's speech.
	NoText bool
	// Mute takes text and does nothing with it.
	Mute bool
}

// Server implements emulator.Emulator. A session counts as one connection.
type Server struct {
	emulator.Base
	script  emulator.Script
	packets transport.Net
	mux     http.ServeMux

	mu       sync.Mutex
	quirks   Quirks
	tokens   map[string]token
	sessions []*Session
}

// New returns an emulator whose media uses UDP on loopback.
func New(script emulator.Script) *Server {
	s := &Server{script: script, tokens: map[string]token{}}
	s.mux.HandleFunc("POST /v1/auth/session-token", s.serveToken)
	s.mux.HandleFunc("POST /v1/engine/session", s.serveSession)
	s.mux.HandleFunc("GET "+enginePath+"/ws", s.serveSocket)
	s.mux.HandleFunc("POST "+enginePath+"/talk", s.serveTalk)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.Violate("there is no %s %s", r.Method, r.URL.Path)
		http.NotFound(w, r)
	})
	return s
}

// NewInMemory returns an emulator for a synctest bubble. Its media uses a network
// in memory, which Config hands to the adapter as Packets.
func NewInMemory(script emulator.Script) *Server {
	s := New(script)
	s.packets, _ = vnet.NewNet(&vnet.NetConfig{}) // it cannot fail; with no router it is only loopback
	return s
}

// Config implements emulator.Emulator.
func (s *Server) Config(address string) voiceproviders.Config {
	return voiceproviders.Config{APIKey: emulator.Key, URL: "http://" + address, Packets: s.packets}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.Refused(w) {
		s.mux.ServeHTTP(w, r)
	}
}

// SetQuirks replaces the quirks.
func (s *Server) SetQuirks(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
}

// Sessions returns every session so far, ended or not.
func (s *Server) Sessions() []*Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sessions)
}

// Connections implements emulator.Emulator. It leaves out sessions that are only tidying up.
func (s *Server) Connections() int { return countLive(s.Sessions()) }

func countLive(sessions []*Session) (n int) {
	for _, session := range sessions {
		if session.ctx.Err() == nil {
			n++
		}
	}
	return n
}

// Expire implements emulator.Emulator.
func (s *Server) Expire() {
	for _, session := range s.Sessions() {
		session.End(lengthReason)
	}
}

// find returns the live session that a request names, or answers 401. Only an id
// that was never issued is a violation: a client may not know yet that its session has ended.
func (s *Server) find(w http.ResponseWriter, r *http.Request) *Session {
	sessions, id := s.Sessions(), r.URL.Query().Get("session_id")
	i := slices.IndexFunc(sessions, func(session *Session) bool { return session.ID == id })
	if i >= 0 && sessions[i].ctx.Err() == nil {
		return sessions[i]
	}
	if i < 0 {
		s.Violate("%s names the unknown session %q", r.URL.Path, id)
	}
	Refusal{http.StatusUnauthorized, "Unauthorized", "no session " + id}.write(w)
	return nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if session := s.find(w, r); session != nil {
		if conn, err := socket.Upgrade(w, r); err == nil {
			session.serve(conn)
		}
	}
}
