// Package openai gives an assistant the voice of OpenAI Realtime, over WebSocket.
package openai

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeapi"
)

const label = "OpenAI Realtime"

type object = realtimeapi.Object

// New returns the provider. It is also a Renderer and a ToolChecker.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := realtimeapi.ReadOptions(config.Options)
	detection := turnDetection(options)
	effort := options.Text("reasoning_effort", "minimal", "low", "medium", "high", "xhigh")
	noise := options.Text("noise_reduction", "near_field", "far_field")
	transcriber := cmp.Or(options.Text("transcription_model"), "gpt-transcribe")
	if err := options.Err(label); err != nil {
		return nil, err
	}
	session := func(language string) object {
		input := object{"format": realtimeapi.PCM(), "turn_detection": detection, "transcription": transcription(transcriber, language)}
		if noise != "" {
			input["noise_reduction"] = object{"type": noise}
		}
		settings := object{
			"type":              "realtime",
			"output_modalities": []string{"audio"},
			"audio": object{
				"input":  input,
				"output": object{"format": realtimeapi.PCM(), "voice": cmp.Or(config.Voice, "marin")},
			},
		}
		if effort != "" {
			settings["reasoning"] = object{"effort": effort}
		}
		return settings
	}
	return realtimeapi.New(config, realtimeapi.Dialect{
		Label:       label,
		URL:         "wss://api.openai.com/v1/realtime",
		Model:       "gpt-realtime-2.1",
		Session:     session,
		Say:         say,
		Paraphrases: true,
		Lifetime:    time.Hour,
	})
}

func turnDetection(options *realtimeapi.Options) object {
	detection := options.ServerVAD(0, 1)
	if eagerness := options.Text("eagerness", "low", "medium", "high", "auto"); eagerness != "" {
		if len(detection) > 1 {
			options.Refuse("eagerness", "ends turns by meaning, so it cannot go with vad_threshold or silence_ms")
		}
		detection = object{"type": "semantic_vad", "eagerness": eagerness}
	}
	detection["create_response"], detection["interrupt_response"] = true, true
	return detection
}

func transcription(model, tag string) object {
	settings := object{"model": model}
	switch language := realtimeapi.BaseLanguage(tag); {
	case len(language) != 2: // only ISO 639-1 is taken
	case model == "gpt-transcribe", model == "gpt-live-transcribe":
		settings["languages"] = []string{language}
	default:
		settings["language"] = language
	}
	return settings
}

// say asks the model to read text out. It is shown no history and may call no
// tool, which leaves it nothing else to talk about.
func say(text string) object {
	return object{"type": "response.create", "response": object{
		"input": []object{}, "tool_choice": "none",
		"instructions": fmt.Sprintf("Read the quoted text aloud word for word, in its own language, and say nothing else: %q", text),
	}}
}
