// Package selfhostedemu is a strict stand-in for a server with OpenAI-compatible
// transcription and speech endpoints.
package selfhostedemu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
)

// Server is the emulator. Set its fields before it serves. It gets whole
// utterances only, so the script's Tap sees no sound between them, and its
// connections are the requests under way.
type Server struct {
	emulator.Base
	// Rate is that of its speech. The default is Piper's 22050 Hz, so that a client
	// which assumes OpenAI's 24000 is caught.
	Rate int
	// Keyless makes it refuse any key, not require one.
	Keyless bool
	// NoModelList leaves out /v1/models, as whisper.cpp does.
	NoModelList bool

	script emulator.Script
}

// New makes an emulator.
func New(script emulator.Script) *Server { return &Server{script: script, Rate: 22050} }

// Config implements emulator.Emulator.
func (s *Server) Config(address string) voiceproviders.Config {
	config := voiceproviders.Config{URL: "http://" + address + "/v1"}
	if !s.Keyless {
		config.APIKey = emulator.Key
	}
	return config
}

// Expire implements emulator.Emulator. There is no time limit but a restart.
func (s *Server) Expire() { s.Drop() }

type closer context.CancelFunc

func (c *closer) Close() error { (*c)(); return nil }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Refused(w) {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer s.Track(new(closer(cancel)))()

	switch key, route := r.Header.Get("Authorization"), r.Method+" "+r.URL.Path; {
	case s.Keyless && key != "", !s.Keyless && key != "Bearer "+emulator.Key:
		fail(w, http.StatusUnauthorized, "Incorrect API key provided: "+key)
	case route == "GET /v1/models" && !s.NoModelList:
		answer(w, http.StatusOK, map[string]any{"object": "list", "data": []any{}})
	case route == "POST /v1/audio/transcriptions":
		s.transcribe(w, r)
	case route == "POST /v1/audio/speech":
		s.speak(ctx, w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) transcribe(w http.ResponseWriter, r *http.Request) {
	clip, err := audioapi.ReadUpload(w, r)
	switch {
	case err != nil:
		s.refuse(w, "transcription: %v", err)
	case clip.Rate != 16000:
		s.refuse(w, "transcription: the sound must be at 16000 Hz, not %d", clip.Rate)
	case cmp.Or(r.FormValue("response_format"), "json") != "json":
		s.refuse(w, "transcription: unsupported response_format")
	case !strings.Contains(r.FormValue("model"), "whisper"):
		fail(w, http.StatusNotFound, "The model is not installed.")
	default:
		if s.script.Tap != nil {
			s.script.Tap(clip.PCM, clip.Rate)
		}
		text := ""
		if !s.script.Deaf {
			text = s.script.Hear(clip)
		}
		answer(w, http.StatusOK, map[string]string{"text": " " + cmp.Or(text, "[BLANK_AUDIO]") + "\n"})
	}
}

func (s *Server) speak(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model, Voice, Input string
		Speed               *float64
		Format              string `json:"response_format"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&request); {
	case err != nil || r.Header.Get("Content-Type") != "application/json":
		s.refuse(w, "speech: the body is not the JSON of a request: %v", err)
	case request.Model == "" || request.Voice == "" || strings.TrimSpace(request.Input) == "" || len(request.Input) > 4096:
		s.refuse(w, "speech: model, voice and an input of up to 4096 characters are required")
	case request.Speed != nil && (*request.Speed < 0.25 || *request.Speed > 4):
		s.refuse(w, "speech: speed is out of range")
	case request.Format != "wav" && request.Format != "pcm":
		s.refuse(w, "speech: this server cannot make %s", cmp.Or(request.Format, "mp3"))
	case !slices.Contains([]string{"tts-1", "kokoro"}, request.Model):
		fail(w, http.StatusNotFound, "The model is not installed.")
	default:
		w.Header().Set("Content-Type", "audio/"+request.Format)
		if request.Format == "wav" {
			_, _ = w.Write(streamedHeader(s.Rate))
		}
		err := s.script.Stream(ctx, s.script.Voice(request.Input, s.Rate), s.Rate, func(piece []int16) error {
			_, _ = w.Write(media.AppendBytes(nil, piece))
			return http.NewResponseController(w).Flush()
		})
		if err != nil {
			panic(http.ErrAbortHandler) // cut the connection, so that the sound does not look complete
		}
	}
}

// streamedHeader starts a WAV file whose length is not yet known.
func streamedHeader(rate int) []byte {
	var file bytes.Buffer
	_ = media.WriteWAV(&file, media.Clip{Rate: rate})
	header, unknown := file.Bytes(), []byte{0xff, 0xff, 0xff, 0xff}
	copy(header[4:], unknown)
	copy(header[len(header)-4:], unknown)
	return header
}

func (s *Server) refuse(w http.ResponseWriter, format string, args ...any) {
	s.Violate(format, args...)
	fail(w, http.StatusBadRequest, fmt.Sprintf(format, args...))
}

func fail(w http.ResponseWriter, status int, message string) {
	answer(w, status, map[string]any{"error": map[string]string{"message": message, "type": "invalid_request_error"}})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
