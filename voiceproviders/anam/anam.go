// Package anam gives a text model the ears, voice and face of an Anam avatar. The
// server is Anam's WebRTC peer and relays the avatar to the browser, which never
// talks to Anam. Turn-taking and the model's history are the cascade's.
package anam

import (
	"context"
	"errors"
	"net/http"

	"github.com/pion/transport/v5"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	label     = "Anam"
	inputRate = 24000
)

var vendor = remote.Vendor{
	Label: label, URL: "https://api.anam.ai", Creates: true,
	Phrases: []remote.Phrase{
		{Words: "concurrent session limit", Cause: upstream.RateLimited},
		// Every other 429 is a spend cap or a usage limit, where waiting does not help.
		{Status: http.StatusTooManyRequests, Cause: upstream.NoCredit},
		{Words: "spend cap", Cause: upstream.NoCredit},
		{Words: "usage limit", Cause: upstream.NoCredit},
	},
}

type provider struct {
	service *remote.Service
	request sessionRequest
	dial    upstream.DialFunc
	packets transport.Net
}

// New checks the configuration.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	service, err := remote.New(vendor, config)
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
