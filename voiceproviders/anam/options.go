package anam

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	// The stock avatar, Cara, and her voice.
	defaultAvatar = "30fa96d0-26c4-4e55-94a0-517025942e18"
	defaultVoice  = "6bfbe25a-979d-40f3-a92b-5394170af54b"
	// clientBrain in the place of a model's id leaves the thinking to us.
	clientBrain = "CUSTOMER_CLIENT_V1"
)

// sessionRequest is the body that starts a session. The zeros that it does not
// omit switch off what Anam would otherwise do.
type sessionRequest struct {
	ClientLabel    string            `json:"clientLabel"`
	ClientMetadata map[string]string `json:"clientMetadata"`
	Persona        struct {
		Name         string `json:"name"`
		Avatar       string `json:"avatarId"`
		Model        string `json:"avatarModel,omitempty"`
		Voice        string `json:"voiceId"`
		Brain        string `json:"llmId"`
		Language     string `json:"languageCode,omitempty"`
		SkipGreeting bool   `json:"skipGreeting"`
		MaxSeconds   int    `json:"maxSessionLengthSeconds,omitempty"`
		Detection    struct {
			// An approval wait is a long silence: the avatar must neither prompt nor hang up.
			PromptAfter int      `json:"silenceBeforeSkipTurnSeconds"`
			HangUpAfter int      `json:"silenceBeforeSessionEndSeconds"`
			Sensitivity *float64 `json:"endOfSpeechSensitivity,omitempty"`
		} `json:"voiceDetectionOptions"`
	} `json:"personaConfig"`
	Options struct {
		Quality string `json:"videoQuality,omitempty"`
		Width   int    `json:"videoWidth,omitempty"`
		Height  int    `json:"videoHeight,omitempty"`
		Replay  struct {
			Enabled bool `json:"enableSessionReplay"`
		} `json:"sessionReplay"`
	} `json:"sessionOptions"`
}

func newSessionRequest(config voiceproviders.Config) (sessionRequest, error) {
	r := sessionRequest{ClientLabel: "sayso", ClientMetadata: map[string]string{"client": "sayso", "version": "1"}}
	persona, options := &r.Persona, &r.Options
	persona.Name, persona.Brain, persona.SkipGreeting = "Sayso", clientBrain, true
	persona.Avatar, persona.Voice, persona.Model = defaultAvatar, cmp.Or(config.Voice, defaultVoice), config.Model

	var problems []error
	if uuid.Validate(persona.Voice) != nil {
		problems = append(problems, fmt.Errorf("Anam's voice must be a voice's id, such as %s, not %q", defaultVoice, persona.Voice))
	}
	option := func(name, want string, set func(value string) bool) {
		if value, given := config.Options[name]; given && !set(value) {
			problems = append(problems, fmt.Errorf("Anam's option %s must be %s, not %q", name, want, value))
		}
	}
	option("avatar", "an avatar's id, such as "+defaultAvatar, func(value string) bool {
		persona.Avatar = value
		return uuid.Validate(value) == nil
	})
	option("end_of_speech_sensitivity", "a number from 0 to 1", func(value string) bool {
		share, err := strconv.ParseFloat(value, 64)
		persona.Detection.Sensitivity = &share
		return err == nil && share >= 0 && share <= 1
	})
	option("max_session_seconds", "a whole number above 0", func(value string) bool { return positive(value, &persona.MaxSeconds) })
	option("record", "true or false", func(value string) bool {
		options.Replay.Enabled = value == "true"
		return value == "true" || value == "false"
	})
	option("video_quality", "high or auto", func(value string) bool {
		options.Quality = value
		return value == "high" || value == "auto"
	})
	option("video_size", "a width and a height, such as 768x1152", func(value string) bool {
		width, height, _ := strings.Cut(value, "x")
		return positive(width, &options.Width) && positive(height, &options.Height)
	})
	return r, errors.Join(problems...)
}

func positive(text string, n *int) bool {
	var err error
	*n, err = strconv.Atoi(text)
	return err == nil && *n > 0
}

// in sets the language from a BCP 47 tag. Anam takes no region.
func (r sessionRequest) in(language string) sessionRequest {
	r.Persona.Language, _, _ = strings.Cut(strings.ToLower(language), "-")
	return r
}
