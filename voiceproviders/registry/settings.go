package registry

// Settings describes a provider to whoever configures it. An empty default is the vendor's own.
type Settings struct {
	Label, Model, Voice string
	// Options are those that a workspace's admin may set.
	Options []VoiceOption
	// OperatorOptions are addresses and paths, or reach into the operator's account
	// with the vendor. Only the configuration file may set them.
	OperatorOptions []string
}

// VoiceOption is one of a provider's own settings.
type VoiceOption struct {
	Name    string   `json:"name"`
	Help    string   `json:"help"`
	Default string   `json:"default,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

// Describe returns the settings of the provider with this name.
func Describe(name string) Settings { return settings[name] }

var silence = VoiceOption{Name: "silence_ms", Help: "The pause that ends a turn, in milliseconds."}

var settings = map[string]Settings{
	"anam": {Label: "Anam", OperatorOptions: []string{"avatar", "record"}, Options: []VoiceOption{
		{Name: "end_of_speech_sensitivity", Help: "0 to 1; higher answers sooner."},
		{Name: "max_session_seconds", Help: "The length of one session."},
		{Name: "video_quality", Help: "high pins the top bit rate.", Choices: []string{"high", "auto"}},
		{Name: "video_size", Help: "1152x768 or 768x1152 on cara-4; 720x480 on cara-3."},
	}},
	"cartesia": {Label: "Cartesia", Model: "sonic-3.6", Options: []VoiceOption{
		{Name: "speed", Help: "0.6 to 1.5."},
		{Name: "stt_model", Help: "The Ink model that listens."},
		{Name: "turn_end_timeout_ms", Help: "640 to 11200; English only."},
	}},
	"elevenlabs": {Label: "ElevenLabs", OperatorOptions: []string{"agent_id"}, Options: []VoiceOption{
		{Name: "tts_model", Help: "The model that speaks. The default depends on the language."},
	}},
	"gemini": {Label: "Gemini Live", Model: "gemini-3.8-live", Voice: "Puck", Options: []VoiceOption{
		silence,
		{Name: "thinking_level", Help: "Only for models that think.", Choices: []string{"low", "medium", "high"}},
		{Name: "tts_model", Help: "Speaks approval requests and reminders.", Default: "gemini-3.8-flash-lite-tts"},
	}},
	"offline": {Label: "Offline", Voice: "slt", OperatorOptions: []string{"model_dir"}, Options: []VoiceOption{}},
	"openai": {Label: "OpenAI Realtime", Model: "gpt-realtime-2.1", Voice: "marin", Options: []VoiceOption{
		silence,
		{Name: "vad_threshold", Help: "0 to 1; higher needs louder speech."},
		{Name: "eagerness", Help: "Ends turns by meaning, in place of silence_ms and vad_threshold.", Choices: []string{"low", "medium", "high", "auto"}},
		{Name: "noise_reduction", Help: "near_field is for headsets.", Choices: []string{"near_field", "far_field"}},
		{Name: "reasoning_effort", Help: "More is slower.", Choices: []string{"minimal", "low", "medium", "high", "xhigh"}},
		{Name: "transcription_model", Help: "Writes down the learner's words.", Default: "gpt-transcribe"},
	}},
	"selfhosted": {Label: "Self-hosted speech", Model: "tts-1", Voice: "alloy", OperatorOptions: []string{"speech_url", "transcription_url"}, Options: []VoiceOption{
		{Name: "speed", Help: "0.25 to 4."},
		{Name: "transcription_model", Help: "The transcription server's name for its model.", Default: "whisper-1"},
	}},
	"xai": {Label: "xAI", Model: "grok-voice-latest", Voice: "eve", Options: []VoiceOption{
		silence,
		{Name: "vad_threshold", Help: "0.1 to 0.9; higher needs louder speech."},
		{Name: "reasoning_effort", Help: "none answers without reasoning first.", Choices: []string{"none", "high"}},
	}},
}
