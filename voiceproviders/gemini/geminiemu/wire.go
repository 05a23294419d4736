package geminiemu

import (
	"encoding/json"

	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// clientMessage and its parts list every field that the emulator takes.
type clientMessage struct {
	Setup         *setup
	RealtimeInput *realtimeInput
	ClientContent *struct {
		Turns        []content
		TurnComplete bool
	}
	ToolResponse *struct{ FunctionResponses []functionResponse }
}

type setup struct {
	Model                                             string
	GenerationConfig                                  generationConfig
	SystemInstruction                                 content
	Tools                                             []struct{ FunctionDeclarations []declaration }
	InputAudioTranscription, OutputAudioTranscription *transcription
	SessionResumption                                 struct{ Handle string }
	ContextWindowCompression                          *struct{ SlidingWindow struct{} }
	HistoryConfig                                     struct{ InitialHistoryInClientContent bool }
	Proactivity                                       struct{ ProactiveAudio *bool }
	RealtimeInputConfig                               struct {
		AutomaticActivityDetection struct {
			Disabled                                         bool
			PrefixPaddingMs, SilenceDurationMs               int
			StartOfSpeechSensitivity, EndOfSpeechSensitivity string
		}
	}
}

type transcription struct{ LanguageCodes []string }

type generationConfig struct {
	ResponseModalities    []string
	ThinkingConfig        struct{ ThinkingLevel string }
	EnableAffectiveDialog bool
	SpeechConfig          struct {
		VoiceConfig struct{ PrebuiltVoiceConfig struct{ VoiceName string } }
	}
}

type declaration struct {
	Name, Description, Behavior string
	Parameters                  *schema
}

type schema struct {
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Nullable    bool               `json:"nullable,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`

	Default, Example, PropertyOrdering                                                       any         `json:",omitempty"`
	Minimum, Maximum, MinItems, MaxItems, MinLength, MaxLength, MinProperties, MaxProperties json.Number `json:",omitempty"`
}

type realtimeInput struct {
	Audio *struct {
		MimeType string
		Data     live.Base64
	}
	Text                       string
	AudioStreamEnd             bool
	ActivityStart, ActivityEnd *struct{}
	MediaChunks                json.RawMessage
}

type content struct {
	Role  string
	Parts []struct {
		Text         string
		FunctionCall *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *functionResponse
	}
}

type functionResponse struct {
	ID, Name, Scheduling string
	Response             map[string]json.RawMessage
}

// outcome is what the model makes of a response. It repeats a call that failed
// without being told not to.
func (r functionResponse) outcome() (output string, failed, vague bool) {
	if raw, ok := r.Response["error"]; ok {
		var failure struct {
			Message   string
			Retryable *bool
		}
		if json.Unmarshal(raw, &failure) != nil || failure.Message == "" || failure.Retryable == nil {
			return string(raw), true, true
		}
		return failure.Message, true, *failure.Retryable
	}
	if json.Unmarshal(r.Response["output"], &output) != nil {
		whole, _ := json.Marshal(r.Response)
		output = string(whole)
	}
	return output, false, len(r.Response) == 0
}
