// Package cartesia puts a text model between Cartesia's Ink, which listens, and
// Sonic, which speaks.
package cartesia

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

const (
	apiVersion   = "2026-08-14"
	defaultVoice = "e07c00bc-4134-4eae-9ea4-1a55fb45746b"
	inputRate    = 16000
	outputRate   = 24000
)

var vendor = live.Vendor{
	Label:   "Cartesia",
	URL:     "wss://api.cartesia.ai",
	Options: []string{"speed", "stt_model", "turn_end_timeout_ms"},
	Phrases: []live.Phrase{
		{Words: "model_sunsetted", Cause: upstream.BadModel},
		{Words: "model_not_found", Cause: upstream.BadModel},
		{Words: "voice_not_found", Cause: upstream.BadRequest},
		{Words: "concurrency_limited", Cause: upstream.RateLimited},
	},
}

type provider struct {
	*live.Service
	config  voiceproviders.Config
	batch   audioapi.Service
	request request // what every request to Sonic has in common
}

// New makes the provider. Config.Model and Config.Voice are Sonic's.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	service, err := live.NewService(vendor, config)
	if err != nil {
		return nil, err
	}
	p := &provider{Service: service, config: config}
	p.batch = audioapi.Service{
		Label: vendor.Label, Base: service.Base.String(), Key: config.APIKey,
		Header: http.Header{"Cartesia-Version": {apiVersion}}, Client: config.Dial.HTTPClient(),
	}
	p.request = request{
		Model: cmp.Or(config.Model, "sonic-3.6"), Voice: cmp.Or(config.Voice, defaultVoice),
		Format: format{"raw", "pcm_s16le", outputRate}, Timestamps: true,
	}
	if text := config.Options["speed"]; text != "" {
		speed, err := strconv.ParseFloat(text, 64)
		if err != nil || !(speed >= 0.6 && speed <= 1.5) {
			return nil, fmt.Errorf("Cartesia's speed must be from 0.6 to 1.5, not %q", text)
		}
		p.request.Generation = map[string]float64{"speed": speed}
	}
	if text := config.Options["turn_end_timeout_ms"]; text != "" {
		if ms, err := strconv.Atoi(text); err != nil || ms < 640 || ms > 11200 {
			return nil, fmt.Errorf("Cartesia's turn_end_timeout_ms must be from 640 to 11200, not %q", text)
		}
	}
	return p, nil
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: vendor.Label, InputRate: inputRate, Truncates: true, NeedsModel: true}
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	language := audioapi.Language(setup.Language)
	return cascade.Open(setup, listener, func(inbox cascade.Inbox) (cascade.Halves, error) {
		voice := p.newSonic(language)
		var ears ears
		opening, ctx := errgroup.WithContext(ctx)
		opening.Go(func() error { return voice.connect(ctx) })
		opening.Go(func() (err error) {
			ears, err = p.listen(ctx, inbox, language)
			return err
		})
		err := opening.Wait()
		return cascade.Halves{Ears: ears, Voice: voice, Close: func() {
			voice.close()
			if ears != nil {
				ears.Close()
			}
		}}, err
	})
}

type ears interface {
	cascade.Ears
	Close()
}

// listen uses the turns socket where it can. That knows only English, so other
// languages go to ink-whisper an utterance at a time.
func (p *provider) listen(ctx context.Context, inbox cascade.Inbox, language string) (ears, error) {
	model := p.config.Options["stt_model"]
	if language != "" && language != "en" {
		fields := map[string]string{"model": cmp.Or(model, "ink-whisper"), "language": language}
		return cascade.NewUtteranceEars(inbox, inputRate, func(ctx context.Context, utterance media.Clip) (string, error) {
			return p.batch.Transcribe(ctx, "/stt", utterance, fields)
		}), nil
	}
	query := url.Values{"model": {cmp.Or(model, "ink-2")}, "encoding": {"pcm_s16le"}, "sample_rate": {strconv.Itoa(inputRate)}}
	if ms := p.config.Options["turn_end_timeout_ms"]; ms != "" {
		query.Set("turn_end_timeout_ms", ms)
	}
	ears := &ink{provider: p, inbox: inbox}
	var err error
	if ears.link, err = p.dial(ctx, "/stt/turns/websocket?"+query.Encode(), ears.read, inbox.Lost); err != nil {
		return nil, err
	}
	return ears, nil
}

// Render implements voiceproviders.Renderer.
func (p *provider) Render(ctx context.Context, text, language string) (media.Clip, error) {
	voice := p.newSonic(audioapi.Language(language))
	defer voice.close()
	return cascade.Render(ctx, voice, text)
}
