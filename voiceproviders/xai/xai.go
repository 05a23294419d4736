// Package xai gives an assistant the voice of xAI Realtime (the Grok Voice Agent API).
package xai

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeapi"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const label = "xAI"

type object = realtimeapi.Object

// New returns the provider. It is also a Renderer and a ToolChecker.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := remote.ReadOptions(config.Options)
	detection := realtimeapi.ServerVAD(options, 0.1, 0.9)
	effort := options.Choice("reasoning_effort", "none", "high")
	if err := options.Err(label); err != nil {
		return nil, err
	}
	// The voice and turn detection sit at the top. In OpenAI's places, or in its
	// older flat fields, settings are ignored without an error.
	session := func(tag string) object {
		transcription := object{"model": "grok-transcribe"}
		if hint := languageHint(tag); hint != "" {
			transcription["language_hint"] = hint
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
		RunsOn:   true,
		Lifetime: 2 * time.Hour,
	})
}

// hints are the languages that transcription can be told of. It refuses a bare
// "es" or "pt", and ignores any other tag, "en-GB" included.
var hints = sync.OnceValues(func() (tags []language.Tag, _ language.Matcher) {
	for tag := range strings.FieldsSeq("en ar-EG ar-SA ar-AE bn zh fr de hi id it ja ko pt-BR pt-PT ru es-ES es-MX tr vi") {
		tags = append(tags, language.MustParse(tag))
	}
	return tags, language.NewMatcher(tags)
})

// languageHint returns the nearest hint in the same language, if there is one.
func languageHint(tag string) string {
	tags, matcher := hints()
	_, nearest, _ := matcher.Match(language.Make(tag))
	if hint := tags[nearest].String(); remote.Language(hint) == remote.Language(tag) {
		return hint
	}
	return ""
}

// say has text synthesized without the model. It opens a reply by itself.
func say(text string) object {
	return object{"type": "conversation.item.create", "item": object{
		"type": "force_message", "role": "assistant", "interruptible": true,
		"content": []object{{"type": "output_text", "text": text}},
	}}
}
