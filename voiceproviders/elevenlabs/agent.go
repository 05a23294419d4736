package elevenlabs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// longestCall is two hours, in seconds. An agent's default is ten minutes.
const longestCall = 7200

var (
	// Without these a call cannot work.
	neededEvents = []string{"audio", "interruption", "user_transcript", "agent_response"}
	// These built-in tools only steer the talk, and touch nothing outside it.
	harmlessTools = []string{"end_call", "skip_turn", "language_detection"}
	usefulEvents  = []string{
		"conversation_initiation_metadata", "ping", "tentative_user_transcript", "client_tool_call", "agent_tool_response",
		"context_usage", "agent_response_complete", "client_error",
	}
)

// agent is what we read of a stored agent.
type agent struct {
	ID     string `json:"agent_id"`
	Config struct {
		ASR struct {
			Format string `json:"user_input_audio_format"`
		}
		TTS struct {
			Format  string `json:"agent_output_audio_format"`
			VoiceID string `json:"voice_id"`
		}
		Turn struct {
			SilenceEndsCall    float64 `json:"silence_end_call_timeout"`
			TranscribesInTools bool    `json:"transcribe_on_disabled_interruptions"`
		}
		Conversation struct {
			TextOnly     bool     `json:"text_only"`
			MaxSeconds   float64  `json:"max_duration_seconds"`
			ClientEvents []string `json:"client_events"`
		}
		Presets map[string]struct{} `json:"language_presets"`
		Agent   struct {
			Language string
			Prompt   struct {
				ToolIDs   []string `json:"tool_ids"`
				MCP       []string `json:"mcp_server_ids"`
				NativeMCP []string `json:"native_mcp_server_ids"`
				// BuiltIn has null for each tool that is off.
				BuiltIn map[string]*struct{} `json:"built_in_tools"`
			}
		}
	} `json:"conversation_config"`
	Platform struct {
		Auth struct {
			Enabled bool `json:"enable_auth"`
		}
		Overrides struct {
			Allowed struct {
				Agent struct {
					FirstMessage bool `json:"first_message"`
					Language     bool
					Prompt       struct {
						Prompt  bool
						ToolIDs bool `json:"tool_ids"`
					}
				}
				TTS struct {
					VoiceID bool `json:"voice_id"`
				}
			} `json:"conversation_config_override"`
		}
	} `json:"platform_settings"`
	Workflow struct {
		Nodes map[string]struct{ Type string }
	}
	Procedures map[string]struct{}

	needs needs
}

// needs are what a conversation asks of its agent.
type needs struct{ toolID, language, voice string }

func (a *agent) otherTools() bool {
	return !slices.Equal(a.Config.Agent.Prompt.ToolIDs, []string{a.needs.toolID})
}

func (a *agent) otherLanguage() bool {
	return remote.Language(cmp.Or(a.Config.Agent.Language, "en")) != remote.Language(a.needs.language)
}

// preset names the needed language among the agent's additional ones, or is "".
func (a *agent) preset() string {
	for _, code := range []string{a.needs.language, remote.Language(a.needs.language)} {
		if _, has := a.Config.Presets[code]; has {
			return code
		}
	}
	return ""
}

func (a *agent) otherVoice() bool {
	return a.needs.voice != "" && a.needs.voice != a.Config.TTS.VoiceID
}

// faults lists what must change before the agent can serve.
func (a *agent) faults() (faults []string) {
	check := func(ok bool, remedy string) {
		if !ok {
			faults = append(faults, remedy)
		}
	}
	config, allowed := a.Config, a.Platform.Overrides.Allowed
	check(a.Platform.Auth.Enabled, "turn on enable_auth")
	check(allowed.Agent.Prompt.Prompt, "allow the prompt override")
	check(allowed.Agent.FirstMessage, "allow the first_message override")
	check(allowed.Agent.Prompt.ToolIDs || !a.otherTools(), "allow the tool_ids override")
	check(allowed.Agent.Language || !a.otherLanguage(), "allow the language override")
	check(a.preset() != "" || !a.otherLanguage(), "add "+a.needs.language+" to its languages")
	check(allowed.TTS.VoiceID || !a.otherVoice(), "allow the voice_id override")
	check(len(config.Agent.Prompt.MCP)+len(config.Agent.Prompt.NativeMCP) == 0, "remove its MCP servers, which bypass approval")
	for _, name := range slices.Sorted(maps.Keys(config.Agent.Prompt.BuiltIn)) {
		check(config.Agent.Prompt.BuiltIn[name] == nil || slices.Contains(harmlessTools, name), "turn off its tool "+name+", which bypasses approval")
	}
	check(len(a.Workflow.Nodes) <= 1, "remove its workflow, which can bypass approval")
	check(len(a.Procedures) == 0, "remove its procedures, which can bypass approval")
	check(rateOf(config.ASR.Format) != 0 && rateOf(config.TTS.Format) != 0, "use PCM audio both ways")
	check(!config.Conversation.TextOnly, "turn off text_only")
	check(config.Turn.SilenceEndsCall <= 0, "turn off silence_end_call_timeout")
	check(!config.Turn.TranscribesInTools, "turn off transcribe_on_disabled_interruptions")
	missing := slices.DeleteFunc(slices.Clone(neededEvents), func(event string) bool {
		return slices.Contains(config.Conversation.ClientEvents, event)
	})
	check(len(missing) == 0, fmt.Sprintf("add %v to client_events", missing))
	return faults
}

// settings are those of the agent that we keep for a language.
func (p *provider) settings(n needs) object {
	prompt := object{
		"prompt": "Sayso sends the instructions with each conversation.", "ignore_default_personality": true,
		"tool_ids": []string{n.toolID}, "mcp_server_ids": []string{}, "native_mcp_server_ids": []string{},
	}
	if p.model != "" {
		prompt["llm"] = p.model
	}
	return object{
		"conversation_config": object{
			"agent": object{"language": n.language, "first_message": "", "prompt": prompt},
			"asr":   object{"user_input_audio_format": preferredFormat},
			// Expressive mode has the model write tags such as [laughs], which would be in the transcript.
			"tts": object{"agent_output_audio_format": preferredFormat, "model_id": cmp.Or(p.ttsModel, agentModel(n.language)), "expressive_mode": false},
			// -1 is never: the agent neither prods nor hangs up on a learner who is thinking.
			"turn":         object{"turn_timeout": -1, "silence_end_call_timeout": -1, "transcribe_on_disabled_interruptions": false},
			"conversation": object{"text_only": false, "max_duration_seconds": longestCall, "client_events": slices.Concat(neededEvents, usefulEvents)},
		},
		"platform_settings": object{
			"auth": object{"enable_auth": true},
			// By default it keeps every conversation for good, out of reach of Sayso's retention and erasure.
			"privacy":         object{"record_voice": false, "retention_days": 0, "delete_transcript_and_pii": true, "delete_audio": true},
			"queueing_config": object{"enabled": false}, // a refusal lets another provider take over; hold music does not
			"overrides": object{"conversation_config_override": object{
				"agent": object{"first_message": true, "prompt": object{"prompt": true}},
				"tts":   object{"voice_id": true},
			}},
		},
	}
}

// rateOf reads a format such as "pcm_16000", and gives zero for any other kind.
func rateOf(format string) int {
	digits, pcm := strings.CutPrefix(format, "pcm_")
	if rate, _ := strconv.Atoi(digits); pcm && live.IsRate(rate) {
		return rate
	}
	return 0
}
