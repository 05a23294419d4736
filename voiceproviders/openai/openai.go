// Package openai gives an assistant the voice of OpenAI Realtime, over WebSocket.
package openai

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeapi"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const label = "OpenAI Realtime"

type object = realtimeapi.Object

// New returns the provider. It is also a Renderer and a ToolChecker.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := remote.ReadOptions(config.Options)
	detection := turnDetection(options)
	effort := options.Choice("reasoning_effort", "minimal", "low", "medium", "high", "xhigh")
	noise := options.Choice("noise_reduction", "near_field", "far_field")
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
				"output": object{"format": realtimeapi.PCM(), "voice": voice(cmp.Or(config.Voice, "marin"))},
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

// voice words a built-in voice's name, or a custom voice's id.
func voice(name string) any {
	if strings.HasPrefix(name, "voice_") {
		return object{"id": name}
	}
	return name
}

func turnDetection(options *remote.Options) object {
	detection := realtimeapi.ServerVAD(options, 0, 1)
	if eagerness := options.Choice("eagerness", "low", "medium", "high", "auto"); eagerness != "" {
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
	switch language := remote.Language(tag); {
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
