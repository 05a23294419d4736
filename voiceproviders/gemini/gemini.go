// Package gemini is the adapter for Google's Gemini Live API.
package gemini

import (
	"cmp"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	defaultModel    = "gemini-3.8-live"
	defaultVoice    = "Puck"
	defaultTTSModel = "gemini-3.8-flash-lite-tts"

	// nativeRate is the rate of Gemini's speech. It resamples its input, so we
	// send the same: browsers already do.
	nativeRate = 24000
	livePath   = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"
)

var vendor = remote.Vendor{
	Label:     "Gemini Live",
	URL:       "https://generativelanguage.googleapis.com",
	KeyHeader: "x-goog-api-key",
	Phrases: []remote.Phrase{
		{Words: "api key", Cause: upstream.BadKey},
		{Words: "unregistered callers", Cause: upstream.BadKey},
		{Words: "is not found for api version", Cause: upstream.BadModel},
		{Words: "credits are depleted", Cause: upstream.NoCredit},
		{Words: "spending cap", Cause: upstream.NoCredit},
		{Words: "quota", Cause: upstream.RateLimited},
		{Words: "exhausted", Cause: upstream.RateLimited},
		{Words: "goaway", Cause: upstream.Expired},
		{Words: "deadline expired", Cause: upstream.Expired},
	},
	// 1008 is left as a drop: it also ends long tool calls for no lasting reason.
	CloseCodes: map[int]upstream.Cause{
		websocket.CloseInvalidFramePayloadData: upstream.BadRequest,
		websocket.CloseInternalServerErr:       upstream.Broken,
	},
}

// traits are what a model family accepts. The wrong guess closes the socket.
type traits struct {
	blocking     bool // the model waits for results, and new input cancels its calls
	schedules    bool // a result can say whether it should draw a reply
	thinks       bool // a thinking level is required
	levels       bool // a thinking level is allowed
	historyCalls bool // history may hold function parts
	realtimeText bool // typed text must come as realtime input
}

func traitsOf(model string) traits {
	switch {
	case strings.Contains(model, "extended-thinking"):
		return traits{thinks: true, levels: true}
	case strings.HasPrefix(model, "gemini-3.8-"):
		return traits{schedules: true, historyCalls: true}
	case strings.HasPrefix(model, "gemini-3.1-"):
		return traits{blocking: true, levels: true, realtimeText: true}
	}
	return traits{schedules: true, levels: true}
}

type provider struct {
	*remote.Service
	traits
	model, voice, ttsModel string
	thinkingLevel          string
	silenceMillis          *int
}

// New returns the provider. It is also a ToolChecker and a Renderer.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	config.URL = strings.TrimSuffix(config.URL, livePath)
	service, err := remote.New(vendor, config)
	if err != nil {
		return nil, err
	}
	options := remote.ReadOptions(config.Options)
	p := &provider{
		Service:       service,
		model:         strings.TrimPrefix(cmp.Or(config.Model, defaultModel), "models/"),
		voice:         cmp.Or(config.Voice, defaultVoice),
		ttsModel:      strings.TrimPrefix(cmp.Or(options.Text("tts_model"), defaultTTSModel), "models/"),
		thinkingLevel: strings.ToUpper(options.Choice("thinking_level", "low", "medium", "high")),
		silenceMillis: options.Whole("silence_ms", 0, 65_535),
	}
	p.traits = traitsOf(p.model)
	if p.thinks {
		p.thinkingLevel = cmp.Or(p.thinkingLevel, "LOW")
	} else if p.thinkingLevel != "" && !p.levels {
		options.Refuse("thinking_level", "is not taken by "+p.model)
	}
	if err := options.Err(vendor.Label); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: vendor.Label, InputRate: nativeRate, AnswersResults: true, Resumes: true}
}

func (p *provider) CheckTool(tool llm.Tool) error {
	_, err := toolschema.Simplify(tool.Schema)
	return err
}
