// Package selfhosted puts a text model between OpenAI-compatible transcription
// and speech endpoints, so that free conversation needs no cloud.
package selfhosted

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	label      = "Self-hosted speech"
	inputRate  = 16000 // Whisper's own, and the only one that whisper.cpp takes
	outputRate = 24000
	probeTime  = 5 * time.Second
)

var vendor = remote.Vendor{Label: label, KeyOptional: true}

type provider struct {
	ears, voice        *remote.Service
	transcriptionModel string
	speech             speechRequest
}

type speechRequest struct {
	Model string   `json:"model"`
	Voice string   `json:"voice"`
	Input string   `json:"input"`
	Speed *float64 `json:"speed,omitempty"`
	// Format is always WAV. Raw PCM does not say its rate, and servers differ.
	Format string `json:"response_format"`
}

// New makes the provider. Config.Model and Config.Voice are for speech.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := remote.ReadOptions(config.Options)
	p := &provider{
		transcriptionModel: cmp.Or(options.Text("transcription_model"), "whisper-1"),
		speech: speechRequest{
			Model: cmp.Or(config.Model, "tts-1"), Voice: cmp.Or(config.Voice, "alloy"), Speed: options.Number("speed", 0.25, 4), Format: "wav",
		},
	}
	earsURL, voiceURL := options.Text("transcription_url"), options.Text("speech_url")
	err := options.Err(label)
	if err != nil {
		return nil, err
	}
	if p.ears, err = service(config, "transcription_url", earsURL); err != nil {
		return nil, err
	}
	if p.voice, err = service(config, "speech_url", voiceURL); err != nil {
		return nil, err
	}
	return p, nil
}

// service is the server that an option names, or else the provider's own.
func service(config voiceproviders.Config, option, address string) (*remote.Service, error) {
	own := origin(config.URL)
	// An assistant's options must not be able to send the provider's key elsewhere.
	if config.URL = cmp.Or(address, config.URL); origin(config.URL) != own {
		config.APIKey = ""
	}
	s, err := remote.New(vendor, config)
	if err != nil {
		return nil, fmt.Errorf("selfhosted needs url or the option %s, such as http://127.0.0.1:8000/v1, with no key in it", option)
	}
	return s, nil
}

func origin(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Scheme + "://" + parsed.Host
	}
	return ""
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: label, InputRate: inputRate, Truncates: true, NeedsModel: true}
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	for _, s := range slices.CompactFunc([]*remote.Service{p.ears, p.voice}, func(a, b *remote.Service) bool { return *a.Base == *b.Base }) {
		if err := probe(ctx, s); err != nil {
			return nil, err
		}
	}
	fields := map[string]string{"model": p.transcriptionModel, "language": remote.Language(setup.Language), "response_format": "json"}
	return cascade.Open(setup, listener, func(inbox cascade.Inbox) (cascade.Halves, error) {
		ears := cascade.NewUtteranceEars(inbox, inputRate, func(ctx context.Context, utterance media.Clip) (string, error) {
			return audioapi.Transcribe(ctx, p.ears, "/audio/transcriptions", utterance, fields)
		})
		return cascade.Halves{Ears: ears, Voice: cascade.Synthesizer(p.synthesize), Close: ears.Close}, nil
	})
}

// probe finds a server that is down or refuses the key before the learner has
// spoken. Not every server lists its models, so any other answer will do.
func probe(ctx context.Context, s *remote.Service) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_, err := s.Do(ctx, http.MethodGet, "/models", "", nil)
	if remote.HasCause(err, upstream.BadModel) || remote.HasCause(err, upstream.BadRequest) {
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
	var wav []byte
	if err := p.voice.Request(ctx, http.MethodPost, "/audio/speech", request, &wav); err != nil {
		return err
	}
	clip, err := media.ReadWAV(bytes.NewReader(wav))
	if err != nil {
		return p.voice.Error(upstream.Malformed, "/audio/speech: "+err.Error())
	}
	audio(outputRate, clip.Resampled(outputRate).PCM)
	return nil
}
