package anamemu

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const (
	tokenLife         = time.Hour
	heartbeatInterval = 5 * time.Second
)

type object = map[string]any

// Settings are what a client asked of a session.
type Settings struct {
	Persona *struct {
		Avatar       string `json:"avatarId"`
		Model        string `json:"avatarModel"`
		Voice        string `json:"voiceId"`
		Brain        string `json:"llmId"`
		Language     string `json:"languageCode"`
		SkipGreeting bool   `json:"skipGreeting"`
		Passthrough  bool   `json:"enableAudioPassthrough"`
		MaxSeconds   int    `json:"maxSessionLengthSeconds"`
		Detection    struct {
			PromptAfter *int     `json:"silenceBeforeSkipTurnSeconds"`
			HangUpAfter *int     `json:"silenceBeforeSessionEndSeconds"`
			Sensitivity *float64 `json:"endOfSpeechSensitivity"`
		} `json:"voiceDetectionOptions"`
	} `json:"personaConfig"`
	Options struct {
		Quality string `json:"videoQuality"`
		Width   int    `json:"videoWidth"`
		Height  int    `json:"videoHeight"`
		Replay  struct {
			Enabled *bool `json:"enableSessionReplay"`
		} `json:"sessionReplay"`
	} `json:"sessionOptions"`
}

// Recorded reports whether Anam would keep a recording, which it does unless told not to.
func (s Settings) Recorded() bool { return valueOr(s.Options.Replay.Enabled, true) }

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

// problem says what makes the settings invalid, if anything does.
func (s Settings) problem() string {
	if s.Persona == nil || s.Persona.Avatar == "" {
		return "personaConfig with an avatarId is required"
	}
	sizes := map[string][][2]int{"cara-4": {{}, {1152, 768}, {768, 1152}}, "cara-3": {{}, {720, 480}}}
	model, detection := cmp.Or(s.Persona.Model, "cara-4"), s.Persona.Detection
	within := func(seconds *int, most int) bool { return valueOr(seconds, 0) >= 0 && valueOr(seconds, 0) <= most }
	switch size := [2]int{s.Options.Width, s.Options.Height}; {
	case sizes[model] == nil:
		return "unknown avatarModel " + model
	case !slices.Contains(sizes[model], size):
		return fmt.Sprintf("%s has no video size %dx%d", model, size[0], size[1])
	case !slices.Contains([]string{"", "high", "auto"}, s.Options.Quality):
		return "unknown videoQuality " + s.Options.Quality
	case !within(detection.PromptAfter, 900) || !within(detection.HangUpAfter, 7200):
		return "voiceDetectionOptions are out of range"
	}
	return ""
}

// Refusal is an error of the REST API.
type Refusal struct {
	Status  int    `json:"-"`
	Error   string `json:"error"`
	Message string `json:"message"`
}

func (r Refusal) write(w http.ResponseWriter) { writeJSON(w, r.Status, r) }

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type token struct {
	settings Settings
	expires  time.Time
}

func bearer(r *http.Request) string {
	if credential, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return credential
	}
	return ""
}

// readSettings takes a request that is made with the API key.
func readSettings(r *http.Request) (settings Settings, refusal Refusal) {
	if bearer(r) != emulator.Key {
		return settings, Refusal{http.StatusUnauthorized, "Unauthorized", "invalid credential " + bearer(r)}
	}
	if err := json.NewDecoder(r.Body).Decode(&settings); err != nil {
		return settings, Refusal{http.StatusBadRequest, "Invalid request", err.Error()}
	}
	if problem := settings.problem(); problem != "" {
		return settings, Refusal{http.StatusBadRequest, "Invalid request", problem}
	}
	return settings, Refusal{}
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	settings, refusal := readSettings(r)
	if refusal.Status != 0 {
		refusal.write(w)
		return
	}
	part := base64.RawURLEncoding.EncodeToString
	jwt := part([]byte(`{"alg":"HS256"}`)) + "." + part([]byte(`{"type":"ephemeral","accountId":"a"}`)) + "." + rand.Text()
	s.mu.Lock()
	s.tokens[jwt] = token{settings, time.Now().Add(tokenLife)}
	s.mu.Unlock()
	writeJSON(w, http.StatusOK, object{"sessionToken": jwt})
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request) {
	settings, refusal := readSettings(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	if token, ok := s.tokens[bearer(r)]; ok && time.Now().Before(token.expires) {
		settings, refusal = token.settings, Refusal{}
		delete(s.tokens, bearer(r))
	}
	if most := s.quirks.MostSessions; most > 0 && countLive(s.sessions) >= most {
		refusal = cmp.Or(refusal, Refusal{http.StatusTooManyRequests, "Concurrent session limit reached", "upgrade your plan"})
	}
	if refusal = cmp.Or(refusal, s.quirks.Refusal); refusal.Status != 0 {
		refusal.write(w)
		return
	}
	quirks := s.quirks
	quirks.Codec = cmp.Or(quirks.Codec, []string{"video/H264", "video/VP8"}[len(s.sessions)%2])
	session := startSession(s, settings, quirks)
	s.sessions = append(s.sessions, session)
	writeJSON(w, http.StatusCreated, object{
		"sessionId": session.ID, "engineProtocol": "http", "engineHost": r.Host + enginePath, "signallingEndpoint": enginePath + "/ws",
		"clientConfig": object{"heartbeatIntervalSeconds": heartbeatInterval.Seconds(), "maxWsReconnectionAttempts": 5, "iceServers": []object{}},
	})
}

func (s *Server) serveTalk(w http.ResponseWriter, r *http.Request) {
	session := s.find(w, r)
	if session == nil {
		return
	}
	var body struct{ Content string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Content == "" {
		s.Violate("talk has no content")
		Refusal{http.StatusBadRequest, "Invalid request", "content is required"}.write(w)
		return
	}
	session.sayUnasked(body.Content)
	writeJSON(w, http.StatusOK, object{})
}
