// Package realtimeapi is the client side of the WebSocket protocol that OpenAI
// Realtime and xAI Realtime share. A Dialect holds where they differ.
package realtimeapi

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// Rate is the sample rate asked for in both directions, in Hz.
const Rate = 24000

// Object is a JSON object to be sent.
type Object = map[string]any

// PCM is the audio format asked for in both directions.
func PCM() Object { return Object{"type": formatPCM, "rate": Rate} }

// ServerVAD reads the settings of turn detection by loudness. Vendors differ in
// the range of its threshold.
func ServerVAD(options *remote.Options, least, most float64) Object {
	detection := Object{"type": "server_vad"}
	if threshold := options.Number("vad_threshold", least, most); threshold != nil {
		detection["threshold"] = threshold
	}
	if silence := options.Whole("silence_ms", 0, 10_000); silence != nil {
		detection["silence_duration_ms"] = silence
	}
	return detection
}

// Dialect is one vendor's form of the protocol.
type Dialect struct {
	// Label names the vendor for people.
	Label string
	// URL and Model are the defaults.
	URL, Model string
	// Session returns the settings for session.update, less instructions and tools.
	Session func(language string) Object
	// Say returns the event that has text spoken as one reply.
	Say func(text string) Object
	// Paraphrases: Say goes through the model, which may change the words.
	Paraphrases bool
	// Resumes: a new connection can continue a conversation by its id.
	Resumes bool
	// RunsOn: until a reply ends, each transcript begins with the utterance before it.
	RunsOn bool
	// Lifetime is the age at which the vendor ends a connection.
	Lifetime time.Duration
}

// Provider implements voiceproviders.Provider, ToolChecker and Renderer.
type Provider struct {
	dialect Dialect
	address url.URL
	service *remote.Service
	log     *slog.Logger
	refused refusals
}

// New checks config and returns a provider that speaks dialect.
func New(config voiceproviders.Config, dialect Dialect) (voiceproviders.Provider, error) {
	address, err := url.Parse(cmp.Or(config.URL, dialect.URL))
	if err != nil || address.Host == "" || address.Scheme != "ws" && address.Scheme != "wss" {
		return nil, fmt.Errorf("the url of %s must be a ws:// or wss:// address, such as %s", dialect.Label, dialect.URL)
	}
	config.URL = address.Scheme + "://" + address.Host
	service, err := remote.New(remote.Vendor{Label: dialect.Label, URL: dialect.URL, Phrases: phrases()}, config)
	if err != nil {
		return nil, err
	}
	query := address.Query()
	query.Set("model", cmp.Or(config.Model, query.Get("model"), dialect.Model))
	address.RawQuery = query.Encode()
	log := cmp.Or(config.Log, slog.Default()).With("provider", dialect.Label)
	return &Provider{dialect: dialect, address: *address, service: service, log: log}, nil
}

// Capabilities implements voiceproviders.Provider.
func (p *Provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: p.dialect.Label, InputRate: Rate, Truncates: true, Resumes: p.dialect.Resumes}
}

// Open implements voiceproviders.Provider.
func (p *Provider) Open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	return p.open(ctx, setup, listener, p.dialect.Resumes)
}

func (p *Provider) open(ctx context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener, resumes bool) (voiceproviders.Session, error) {
	settings := p.dialect.Session(setup.Language)
	settings["instructions"] = setup.Instructions
	if resumes {
		settings["resumption"] = Object{"enabled": true}
	}
	link, err := p.connect(ctx, "", settings, p.declare(setup.Tools))
	if err != nil {
		return nil, err
	}
	return startSession(link, setup, listener, resumes), nil
}
