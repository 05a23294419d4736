// Package elevenlabs is the adapter for ElevenLabs Agents. Agents and their
// tools are stored in the account, so it keeps one generic tool and an agent for
// each language there, and sends the rest with each conversation.
package elevenlabs

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

type object = live.Object

const (
	// Browsers send and play this rate.
	preferredRate   = 24000
	preferredFormat = "pcm_24000"
)

var vendor = remote.Vendor{
	Label:     "ElevenLabs",
	URL:       "https://api.elevenlabs.io",
	KeyHeader: "xi-api-key",
	Creates:   true,
	Phrases: []remote.Phrase{
		{Words: "quota", Cause: upstream.NoCredit},
		{Words: "concurren", Cause: upstream.RateLimited},
		{Words: "max_duration_exceeded", Cause: upstream.Expired},
		{Status: http.StatusNotFound, Cause: upstream.BadRequest}, // an agent or a voice, never a model
		{Words: "llm_error", Cause: upstream.Broken},
		{Words: "llm_timeout", Cause: upstream.Broken},
	},
	// 1000 is left as a drop: it stands for timeouts as well as goodbyes.
	CloseCodes: map[int]upstream.Cause{
		websocket.ClosePolicyViolation:   upstream.BadRequest,
		websocket.CloseInternalServerErr: upstream.Broken,
	},
}

type provider struct {
	*remote.Service
	agentID, model, ttsModel, voice string

	turn   chan struct{} // a lock that can be waited for with a context; held while an agent is prepared
	agents sync.Map      // from a language to the *agent that was prepared for it
}

// New returns the provider. It is also a ToolChecker and a Renderer.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	service, err := remote.New(vendor, config)
	if err != nil {
		return nil, err
	}
	options := remote.ReadOptions(config.Options)
	p := &provider{
		Service: service, agentID: options.Text("agent_id"), model: config.Model, ttsModel: options.Text("tts_model"), voice: config.Voice,
		turn: make(chan struct{}, 1),
	}
	if p.agentID != "" && p.model+p.ttsModel != "" {
		options.Refuse("agent_id", "cannot go with a model or tts_model, which are set on the agent itself")
	}
	if err := options.Err(vendor.Label); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: vendor.Label, InputRate: preferredRate, AnswersResults: true}
}

func (p *provider) CheckTool(tool llm.Tool) error {
	_, err := toolschema.Object(tool.Schema)
	return err
}

// Render uses the text-to-speech endpoint, with the agent's voice.
func (p *provider) Render(ctx context.Context, text, language string) (media.Clip, error) {
	voice, language := p.voice, languageCode(language)
	if voice == "" {
		a, err := p.agent(ctx, language)
		if err != nil {
			return media.Clip{}, err
		}
		voice = a.Config.TTS.VoiceID
	}
	var sound []byte
	path := "/v1/text-to-speech/" + url.PathEscape(voice) + "/stream?output_format=" + preferredFormat
	request := object{"text": text, "model_id": renderModel(language), "language_code": remote.Language(language)}
	if err := p.Request(ctx, http.MethodPost, path, request, &sound); err != nil {
		return media.Clip{}, err
	}
	pcm, err := media.AppendSamples(nil, sound)
	if len(pcm) == 0 {
		return media.Clip{}, p.Error(upstream.Malformed, cmp.Or(err, errors.New("its speech is empty")).Error())
	}
	return media.Clip{Rate: preferredRate, PCM: pcm}, nil
}
