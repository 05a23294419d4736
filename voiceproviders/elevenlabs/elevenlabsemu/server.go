// Package elevenlabsemu is a strict emulator of ElevenLabs Agents: the stored
// agents and tools, the conversation socket, and text to speech.
package elevenlabsemu

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

const signatureLife = 15 * time.Minute

type object = live.Object

// Quirks are things that the real service does, or may do where its documents are silent.
type Quirks struct {
	CreationDropsOverrides bool          // a new agent allows none, whatever was asked
	InputFormat            string        // outranks the agent's
	OutputFormat           string        // outranks the agent's
	NoAlignment            bool          // sound comes without timing
	EarlyText              bool          // a reply's whole text comes before its sound, not after
	Full                   bool          // the account is at its limit of conversations
	Trouble                int           // the code of an error that comes in place of the metadata
	NoCompletion           bool          // nothing marks the end of a reply
	StringIDs              bool          // event ids are strings
	Interruptible          bool          // input abandons a call, whatever its tool says
	ToolTimeout            time.Duration // outranks the tool's
	SilentExpiry           bool          // the length cap is a bare close
}

// Server implements emulator.Emulator.
type Server struct {
	emulator.Base
	script emulator.Script
	routes http.ServeMux

	mu            sync.Mutex
	quirks        Quirks
	agents, tools []object // as the API returns them, oldest first
	signatures    map[string]signature
	writes        []string
	voices        []string
	kept          int
}

type signature struct {
	agentID   string
	made      time.Time
	singleUse bool
}

// New returns an emulator that follows script, with an empty account.
func New(script emulator.Script) *Server {
	s := &Server{script: script, signatures: map[string]signature{}}
	for pattern, handle := range map[string]func(*http.Request, object) (any, *refusal){
		"GET /v1/convai/tools":                       s.listTools,
		"POST /v1/convai/tools":                      s.createTool,
		"GET /v1/convai/agents":                      s.listAgents,
		"POST /v1/convai/agents/create":              s.createAgent,
		"GET /v1/convai/agents/{id}":                 s.getAgent,
		"PATCH /v1/convai/agents/{id}":               s.updateAgent,
		"DELETE /v1/convai/agents/{id}":              s.deleteAgent,
		"GET /v1/convai/conversation/get-signed-url": s.sign,
		"POST /v1/text-to-speech/{voice}/stream":     s.textToSpeech,
	} {
		s.routes.HandleFunc(pattern, s.endpoint(handle))
	}
	s.routes.HandleFunc("GET /v1/convai/conversation", s.converse)
	return s
}

// Config implements emulator.Emulator.
func (s *Server) Config(address string) voiceproviders.Config {
	return voiceproviders.Config{APIKey: emulator.Key, URL: "http://" + address}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.Refused(w) {
		s.routes.ServeHTTP(w, r)
	}
}

// refusal is an HTTP status or a close code, with its words.
type refusal struct {
	code   int
	reason string
}

// endpoint runs handle under the lock. Its answer is JSON, or a function that makes raw bytes.
func (s *Server) endpoint(handle func(*http.Request, object) (any, *refusal)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body object
		var answer any
		var no *refusal
		err := json.NewDecoder(r.Body).Decode(&body)
		s.mu.Lock()
		switch {
		case r.Header.Get("xi-api-key") != emulator.Key:
			no = &refusal{http.StatusUnauthorized, "invalid_api_key"}
		case err != nil && (r.Method == http.MethodPost || r.Method == http.MethodPatch):
			no = unprocessable("the body is not a JSON object")
		default:
			answer, no = handle(r, body)
		}
		if no != nil {
			answer = object{"detail": object{"message": no.reason}}
		}
		raw, isRaw := answer.(func() []byte)
		if !isRaw {
			w.Header().Set("Content-Type", "application/json")
			encoded := mind.JSON(answer)
			raw = func() []byte { return encoded }
		}
		s.mu.Unlock()
		if no != nil {
			if no.code == http.StatusUnprocessableEntity {
				s.Violate("%s %s: %s", r.Method, r.URL.Path, no.reason)
			}
			w.WriteHeader(no.code)
		}
		_, _ = w.Write(raw())
	}
}

func (s *Server) sign(r *http.Request, _ object) (any, *refusal) {
	id, token := r.URL.Query().Get("agent_id"), rand.Text()
	if lookUp(s.agents, "agent_id", id) == nil {
		return nil, notFound
	}
	s.signatures[token] = signature{id, time.Now(), r.URL.Query().Get("include_conversation_id") == "true"}
	query := url.Values{"agent_id": {id}, "conversation_signature": {token}}
	return object{"signed_url": "ws://" + r.Host + "/v1/convai/conversation?" + query.Encode()}, nil
}

func (s *Server) textToSpeech(r *http.Request, body object) (any, *refusal) {
	text, rate := field[string](body, "text"), rateOf(r.URL.Query().Get("output_format"))
	if text == "" || rate == 0 {
		return nil, unprocessable("speech needs a text and a PCM output_format")
	}
	if language := field[string](body, "language_code"); !speaks(field[string](body, "model_id"), language) || len(language) > 2 {
		return nil, unprocessable("this model does not speak %q", language)
	}
	s.voices = append(s.voices, r.PathValue("voice"))
	return func() []byte { return media.AppendBytes(nil, s.script.Voice(text, rate)) }, nil
}

func (s *Server) converse(w http.ResponseWriter, r *http.Request) {
	conn, err := socket.Upgrade(w, r, "convai")
	if err != nil {
		return
	}
	c := &conversation{server: s, conn: conn}
	no := s.admit(c, r.URL.Query())
	defer s.Track(c)()
	if no != nil {
		c.refuse(no)
		return
	}
	c.serve()
}

// admit gives a conversation its own copy of the agent.
func (s *Server) admit(c *conversation, query url.Values) *refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, token := query.Get("agent_id"), query.Get("conversation_signature")
	agent := lookUp(s.agents, "agent_id", id)
	if agent == nil {
		return violation("The agent does not exist.")
	}
	signed := s.signatures[token]
	if signed.singleUse {
		delete(s.signatures, token)
	}
	if field[bool](agent, "platform_settings.auth.enable_auth") && (signed.agentID != id || time.Since(signed.made) > signatureLife) {
		return violation("The signature is missing, used or expired.")
	}
	if field[float64](agent, "platform_settings.privacy.retention_days") < 0 || !field[bool](agent, "platform_settings.privacy.delete_transcript_and_pii") {
		s.kept++
	}
	c.agent, c.quirks = merge(object{}, agent), s.quirks
	return nil
}

func violation(reason string) *refusal { return &refusal{websocket.ClosePolicyViolation, reason} }

// SetQuirks changes how the emulator treats later requests and conversations.
func (s *Server) SetQuirks(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
}

// Writes lists the changes made to the account: "create tool", "create agent", "update agent".
func (s *Server) Writes() []string { return s.copyOf(&s.writes) }

// Keeps counts the conversations that the account would keep for good.
func (s *Server) Keeps() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept
}

// Voices lists the voice of each conversation and each request for speech.
func (s *Server) Voices() []string { return s.copyOf(&s.voices) }

func (s *Server) copyOf(list *[]string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), *list...)
}

// Expire ends every conversation as max_duration_seconds does.
func (s *Server) Expire() {
	for _, open := range s.Open() {
		open.(*conversation).expire()
	}
}

// Send puts a frame of the test's own on every connection.
func (s *Server) Send(frame string) {
	for _, open := range s.Open() {
		_ = open.(*conversation).conn.SendText([]byte(frame))
	}
}

// HangUp closes every connection with a close frame.
func (s *Server) HangUp(code int, reason string) {
	for _, open := range s.Open() {
		open.(*conversation).conn.CloseWith(code, reason)
	}
}
