// Package xai gives an assistant the voice of xAI Realtime (the Grok Voice Agent API).
package xai

import (
	"cmp"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeapi"
)

const label = "xAI"

type object = realtimeapi.Object

// New returns the provider. It is also a Renderer and a ToolChecker.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := realtimeapi.ReadOptions(config.Options)
	detection := options.ServerVAD(0.1, 0.9)
	effort := options.Text("reasoning_effort", "none", "high")
	if err := options.Err(label); err != nil {
		return nil, err
	}
	// The voice and turn detection sit at the top. In OpenAI's places, or in its
	// older flat fields, settings are ignored without an error.
	session := func(language string) object {
		transcription := object{"model": "grok-transcribe"}
		if language != "" {
			transcription["language_hint"] = language
		}
		settings := object{
			"voice":          cmp.Or(config.Voice, "eve"),
			"turn_detection": detection,
			"audio": object{
				"input":  object{"format": realtimeapi.PCM(), "transcription": transcription},
				"output": object{"format": realtimeapi.PCM()},
			},
		}
		if effort != "" {
			settings["reasoning"] = object{"effort": effort}
		}
		return settings
	}
	return realtimeapi.New(config, realtimeapi.Dialect{
		Label:    label,
		URL:      "wss://api.x.ai/v1/realtime",
		Model:    "grok-voice-latest",
		Session:  session,
		Say:      say,
		Resumes:  true,
		Lifetime: 2 * time.Hour,
	})
}

// say has text synthesized without the model. It opens a reply by itself.
func say(text string) object {
	return object{"type": "conversation.item.create", "item": object{
		"type": "force_message", "role": "assistant", "interruptible": true,
		"content": []object{{"type": "output_text", "text": text}},
	}}
}
