// Package anam gives a text model the ears, voice and face of an Anam avatar. The
// server is Anam's WebRTC peer and relays the avatar to the browser, which never
// talks to Anam. Turn-taking and the model's history are the cascade's.
package anam

import (
	"context"
	"errors"

	"github.com/pion/transport/v5"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

const (
	label     = "Anam"
	inputRate = 24000
)

var vendor = live.Vendor{
	Label: label, URL: "https://api.anam.ai", KeyHeader: "Authorization", KeyPrefix: "Bearer ",
	Options: []string{"avatar", "end_of_speech_sensitivity", "max_session_seconds", "record", "video_quality", "video_size"},
	Phrases: []live.Phrase{
		// These two share 429 with the limit on concurrent sessions, but waiting does not help.
		{Words: "spend cap", Cause: upstream.NoCredit},
		{Words: "usage limit", Cause: upstream.NoCredit},
	},
}

type provider struct {
	service *live.Service
	request sessionRequest
	dial    upstream.DialFunc
	packets transport.Net
}

// New checks the configuration.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	service, err := live.NewService(vendor, config)
	if err != nil {
		return nil, err
	}
	request, err := newSessionRequest(config)
	if err != nil {
		return nil, err
	}
	return &provider{service: service, request: request, dial: config.Dial, packets: config.Packets}, nil
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: label, InputRate: inputRate, Truncates: true, Video: true, NeedsModel: true}
}

func (p *provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	if setup.Relay == nil {
		return nil, errors.New("Anam needs a call to send its sound and picture to")
	}
	return cascade.Open(setup, listener, func(inbox cascade.Inbox) (cascade.Halves, error) {
		l, err := p.connect(ctx, setup, inbox)
		if err != nil {
			return cascade.Halves{}, err
		}
		return cascade.Halves{Ears: l.microphone, Voice: l.voice, Close: l.close}, nil
	})
}
