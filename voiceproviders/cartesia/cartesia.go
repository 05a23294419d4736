// Package cartesia puts a text model between Cartesia's Ink, which listens, and
// Sonic, which speaks.
package cartesia

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/audioapi"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	apiVersion   = "2026-08-14"
	defaultVoice = "e07c00bc-4134-4eae-9ea4-1a55fb45746b"
	inputRate    = 16000
	outputRate   = 24000
)

var vendor = remote.Vendor{
	Label:  "Cartesia",
	URL:    "wss://api.cartesia.ai",
	Header: http.Header{"Cartesia-Version": {apiVersion}},
	Phrases: []remote.Phrase{
		{Words: "quota_exceeded", Cause: upstream.NoCredit},
		{Words: "concurrency_limited", Cause: upstream.RateLimited},
		{Words: "model_sunsetted", Cause: upstream.BadModel},
		{Words: "model_not_found", Cause: upstream.BadModel},
		// By their statuses, these would be blamed on the model or the key.
		{Words: "voice_not_found", Cause: upstream.BadRequest},
		{Words: "plan_upgrade_required", Cause: upstream.BadRequest},
	},
}

type provider struct {
	*remote.Service
	request       request // what every request to Sonic has in common
	inkModel      string
	turnEndMillis *int
}

// New makes the provider. Config.Model and Config.Voice are Sonic's.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	service, err := remote.New(vendor, config)
	if err != nil {
		return nil, err
	}
	options := remote.ReadOptions(config.Options)
	p := &provider{Service: service, inkModel: options.Text("stt_model"), turnEndMillis: options.Whole("turn_end_timeout_ms", 640, 11_200)}
	p.request = request{
		Model: cmp.Or(config.Model, "sonic-3.6"), Voice: cmp.Or(config.Voice, defaultVoice),
		Format: format{"raw", "pcm_s16le", outputRate}, Timestamps: true,
	}
	p.request.Generation.Speed = options.Number("speed", 0.6, 1.5)
	if err := options.Err(vendor.Label); err != nil {
		return nil, err
	}
	return p, nil
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: vendor.Label, InputRate: inputRate, Truncates: true, NeedsModel: true}
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	language := remote.Language(setup.Language)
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
	if language != "" && language != "en" {
		fields := map[string]string{"model": cmp.Or(p.inkModel, "ink-whisper"), "language": language}
		return cascade.NewUtteranceEars(inbox, inputRate, func(ctx context.Context, utterance media.Clip) (string, error) {
			return audioapi.Transcribe(ctx, p.Service, "/stt", utterance, fields)
		}), nil
	}
	query := url.Values{"model": {cmp.Or(p.inkModel, "ink-2")}, "encoding": {"pcm_s16le"}, "sample_rate": {strconv.Itoa(inputRate)}}
	if p.turnEndMillis != nil {
		query.Set("turn_end_timeout_ms", strconv.Itoa(*p.turnEndMillis))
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
	voice := p.newSonic(remote.Language(language))
	defer voice.close()
	return cascade.Render(ctx, voice, text)
}
