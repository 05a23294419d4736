package anam

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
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
		MaxSeconds   *int   `json:"maxSessionLengthSeconds,omitempty"`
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
	persona.Voice, persona.Model = cmp.Or(config.Voice, defaultVoice), config.Model
	if uuid.Validate(persona.Voice) != nil {
		return r, fmt.Errorf("Anam's voice must be a voice's id, such as %s, not %q", defaultVoice, persona.Voice)
	}

	given := remote.ReadOptions(config.Options)
	if persona.Avatar = cmp.Or(given.Text("avatar"), defaultAvatar); uuid.Validate(persona.Avatar) != nil {
		given.Refuse("avatar", "must be an avatar's id, such as "+defaultAvatar)
	}
	persona.Detection.Sensitivity = given.Number("end_of_speech_sensitivity", 0, 1)
	persona.MaxSeconds = given.Whole("max_session_seconds", 1, math.MaxInt32)
	options.Replay.Enabled = given.Choice("record", "true", "false") == "true"
	options.Quality = given.Choice("video_quality", "high", "auto")
	if size := given.Text("video_size"); size != "" {
		if width, height, _ := strings.Cut(size, "x"); !positive(width, &options.Width) || !positive(height, &options.Height) {
			given.Refuse("video_size", "must be a width and a height, such as 768x1152")
		}
	}
	return r, given.Err(label)
}

func positive(text string, n *int) bool {
	var err error
	*n, err = strconv.Atoi(text)
	return err == nil && *n > 0
}

// in sets the language from a BCP 47 tag. Anam takes no region.
func (r sessionRequest) in(language string) sessionRequest {
	r.Persona.Language = remote.Language(language)
	return r
}
