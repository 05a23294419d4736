// Package selfhosted puts a text model between OpenAI-compatible transcription
// and speech endpoints, so that free conversation needs no cloud.
package selfhosted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
)

const (
	label      = "Self-hosted speech"
	inputRate  = 16000 // Whisper's own, and the only one that whisper.cpp takes
	outputRate = 24000
	probeTime  = 5 * time.Second
)

var options = []string{"transcription_url", "transcription_model", "speech_url", "speed"}

type provider struct {
	ears, voice        audioapi.Service
	transcriptionModel string
	speech             speechRequest
}

type speechRequest struct {
	Model string  `json:"model"`
	Voice string  `json:"voice"`
	Input string  `json:"input"`
	Speed float64 `json:"speed,omitempty"`
	// Format is always WAV. Raw PCM does not say its rate, and servers differ.
	Format string `json:"response_format"`
}

// New makes the provider. Config.Model and Config.Voice are for speech.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	for key := range config.Options {
		if !slices.Contains(options, key) {
			return nil, fmt.Errorf("selfhosted has no option %q; it has %s", key, strings.Join(options, ", "))
		}
	}
	p := &provider{
		transcriptionModel: cmp.Or(config.Options["transcription_model"], "whisper-1"),
		speech:             speechRequest{Model: cmp.Or(config.Model, "tts-1"), Voice: cmp.Or(config.Voice, "alloy"), Format: "wav"},
	}
	var err error
	if speed := config.Options["speed"]; speed != "" {
		if p.speech.Speed, err = strconv.ParseFloat(speed, 64); err != nil || !(p.speech.Speed >= 0.25 && p.speech.Speed <= 4) {
			return nil, fmt.Errorf("selfhosted: speed must be from 0.25 to 4, not %q", speed)
		}
	}
	if p.ears, err = service(config, "transcription_url"); err != nil {
		return nil, err
	}
	if p.voice, err = service(config, "speech_url"); err != nil {
		return nil, err
	}
	return p, nil
}

// service is the server that an option names, or else the provider's own.
func service(config voiceproviders.Config, option string) (audioapi.Service, error) {
	base := strings.TrimRight(cmp.Or(config.Options[option], config.URL), "/")
	address, err := url.Parse(base)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil || address.RawQuery != "" {
		return audioapi.Service{}, fmt.Errorf("selfhosted needs url or the option %s, such as http://127.0.0.1:8000/v1, with no key in it", option)
	}
	s := audioapi.Service{Label: label, Base: base, Key: config.APIKey, Client: config.Dial.HTTPClient()}
	// An assistant's options must not be able to send the provider's key elsewhere.
	if own, err := url.Parse(config.URL); err != nil || own.Scheme != address.Scheme || own.Host != address.Host {
		s.Key = ""
	}
	return s, nil
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: label, InputRate: inputRate, Truncates: true, NeedsModel: true}
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	for _, s := range slices.CompactFunc([]audioapi.Service{p.ears, p.voice}, func(a, b audioapi.Service) bool { return a.Base == b.Base }) {
		if err := probe(ctx, s); err != nil {
			return nil, err
		}
	}
	fields := map[string]string{"model": p.transcriptionModel, "language": audioapi.Language(setup.Language), "response_format": "json"}
	return cascade.Open(setup, listener, func(inbox cascade.Inbox) (cascade.Halves, error) {
		ears := cascade.NewUtteranceEars(inbox, inputRate, func(ctx context.Context, utterance media.Clip) (string, error) {
			return p.ears.Transcribe(ctx, "/audio/transcriptions", utterance, fields)
		})
		return cascade.Halves{Ears: ears, Voice: cascade.Synthesizer(p.synthesize), Close: ears.Close}, nil
	})
}

// probe finds a server that is down or refuses the key before the learner has
// spoken. Not every server lists its models, so any other answer will do.
func probe(ctx context.Context, s audioapi.Service) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_, err := s.Do(ctx, http.MethodGet, "/models", "", nil)
	if e, ok := errors.AsType[*upstream.Error](err); ok && (e.Cause == upstream.BadModel || e.Cause == upstream.BadRequest) {
		return nil
	}
	return err
}

// Render implements voiceproviders.Renderer. The voice decides the language.
func (p *provider) Render(ctx context.Context, text, _ string) (media.Clip, error) {
	return cascade.Render(ctx, cascade.Synthesizer(p.synthesize), text)
}

func (p *provider) synthesize(ctx context.Context, text string, audio func(rate int, pcm []int16)) error {
	request := p.speech
	request.Input = text
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	wav, err := p.voice.Do(ctx, http.MethodPost, "/audio/speech", "application/json", body)
	if err != nil {
		return err
	}
	clip, err := media.ReadWAV(bytes.NewReader(wav))
	if err != nil {
		return p.voice.Error(upstream.Malformed, "/audio/speech: "+err.Error())
	}
	audio(outputRate, clip.Resampled(outputRate).PCM)
	return nil
}
