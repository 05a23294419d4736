// Package cartesiaemu is a strict stand-in for Cartesia's Ink and Sonic.
package cartesiaemu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
)

const version = "2026-08-14"

// Server is the emulator. An English call holds two of its connections.
type Server struct {
	emulator.Base
	// SonicIdle is how long the TTS socket lasts with no request; pings do not count.
	// Set it before serving.
	SonicIdle time.Duration
	// Busy is how many of the next contexts are refused for the concurrency limit.
	Busy atomic.Int32
	// DropAfter, when not zero, cuts the TTS socket once, after that many chunks.
	DropAfter atomic.Int32
	// Spent refuses all work, as an account with no credits does.
	Spent atomic.Bool
	// Stall leaves the next context unanswered.
	Stall atomic.Bool

	script emulator.Script
}

// New makes an emulator.
func New(script emulator.Script) *Server { return &Server{script: script, SonicIdle: time.Minute} }

// Config implements emulator.Emulator.
func (*Server) Config(address string) voiceproviders.Config {
	return voiceproviders.Config{APIKey: emulator.Key, URL: "ws://" + address}
}

// Expire implements emulator.Emulator.
func (s *Server) Expire() {
	for _, conn := range s.Open() {
		conn.(*socket.Conn).CloseWith(websocket.CloseNormalClosure, "connection time limit")
	}
}

type object = map[string]any

// refusal is an error in Cartesia's form.
type refusal struct {
	status        int
	code, message string
}

// spent has the status of the concurrency limit, which passes.
var spent = &refusal{http.StatusTooManyRequests, "quota_exceeded", "No credits are left."}

// breach is a refusal that the client has earned by breaking the protocol.
func (s *Server) breach(format string, args ...any) *refusal {
	s.Violate(format, args...)
	return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

func (r *refusal) body() object {
	body := object{"type": "error", "done": true, "status_code": r.status, "error_code": nil,
		"title": http.StatusText(r.status), "message": r.message, "request_id": "r1"}
	if r.code != "" {
		body["error_code"] = r.code
	}
	return body
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Refused(w) {
		return
	}
	if refused := s.route(w, r); refused != nil {
		answer(w, refused.status, refused.body())
	}
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) *refusal {
	query := r.URL.Query()
	key := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-API-Key"), query.Get("api_key"))
	if key != emulator.Key {
		return &refusal{status: http.StatusUnauthorized, message: "Invalid API key " + key}
	}
	if got := cmp.Or(query.Get("cartesia_version"), r.Header.Get("Cartesia-Version")); got != version {
		return s.breach("the API version is %q, not %s", got, version)
	}
	if s.Spent.Load() && r.URL.Path != "/tts/websocket" {
		return spent
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /stt/turns/websocket":
		rate, refused := s.checkInk(query)
		if refused == nil {
			s.upgrade(w, r, func(conn *socket.Conn) { s.serveInk(conn, rate) })
		}
		return refused
	case "GET /tts/websocket":
		s.upgrade(w, r, s.serveSonic)
		return nil
	case "POST /stt":
		clip, err := audioapi.ReadUpload(w, r)
		if err != nil || r.FormValue("model") != "ink-whisper" {
			return s.breach("batch transcription takes a file and the model ink-whisper: %v", err)
		}
		answer(w, http.StatusOK, object{"type": "transcript", "text": s.script.Hear(clip), "language": r.FormValue("language")})
		return nil
	default:
		return s.breach("no route %s %s", r.Method, r.URL.Path)
	}
}

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request, serve func(*socket.Conn)) {
	conn, err := socket.Upgrade(w, r)
	if err != nil {
		return
	}
	defer s.Track(conn)()
	defer conn.Close()
	serve(conn)
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
