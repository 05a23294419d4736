package gemini

import (
	"encoding/json"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

type object = live.Object

const mostTools = 512

// awaitResults keeps a model that may talk during a call from claiming its outcome.
const awaitResults = "After calling a tool, wait in silence for its result. The user may first be asked to approve it. " +
	"Never say that it has worked before the result says so, and never repeat a call that is still running."

// setupMessage is the body of the first message on a connection.
func (p *provider) setupMessage(setup voiceproviders.Setup, declarations []object) object {
	generation := p.speech()
	if p.thinkingLevel != "" {
		generation["thinkingConfig"] = object{"thinkingLevel": p.thinkingLevel}
	}
	message := object{
		"model":                    "models/" + p.model,
		"generationConfig":         generation,
		"inputAudioTranscription":  object{},
		"outputAudioTranscription": object{},
		"sessionResumption":        object{},
		// Without compression a conversation ends after 15 minutes.
		"contextWindowCompression": object{"slidingWindow": object{}},
	}
	if setup.Language != "" { // left to guess, it writes some utterances in another language
		message["inputAudioTranscription"] = object{"languageCodes": []string{setup.Language}}
	}
	if p.silenceMillis != nil && *p.silenceMillis > 0 {
		message["realtimeInputConfig"] = object{"automaticActivityDetection": object{"silenceDurationMs": p.silenceMillis}}
	}
	instructions := textParts(setup.Instructions)
	if len(declarations) > 0 {
		message["tools"] = []object{{"functionDeclarations": declarations}}
		if !p.blocking {
			instructions = append(instructions, textParts(awaitResults)...)
		}
	}
	if len(instructions) > 0 {
		message["systemInstruction"] = object{"parts": instructions}
	}
	return message
}

func (p *provider) speech() object {
	return object{
		"responseModalities": []string{"AUDIO"},
		"speechConfig":       object{"voiceConfig": object{"prebuiltVoiceConfig": object{"voiceName": p.voice}}},
	}
}

// declare describes the tools that Gemini can take, and returns their schemas by name.
func (p *provider) declare(tools []llm.Tool) (declarations []object, schemas map[string]*toolschema.Schema) {
	schemas = map[string]*toolschema.Schema{}
	for i, tool := range tools {
		if len(declarations) == mostTools {
			p.Log.Warn("Gemini Live takes no more tools", "limit", mostTools, "left_out", len(tools)-i, "first", tool.Name)
			break
		}
		schema, err := toolschema.Simplify(tool.Schema)
		if err != nil {
			continue // CheckTool tells why
		}
		declaration := object{"name": tool.Name, "description": tool.Description}
		if len(schema.Properties) > 0 {
			declaration["parameters"] = schema
		}
		if !p.blocking { // speech cancels a blocking call, even while its tool runs
			declaration["behavior"] = "NON_BLOCKING"
		}
		declarations, schemas[tool.Name] = append(declarations, declaration), schema
	}
	return declarations, schemas
}

type turn struct {
	Role  string   `json:"role"`
	Parts []object `json:"parts"`
}

func clientContent(turns []turn) object {
	return object{"clientContent": object{"turns": turns, "turnComplete": true}}
}

// turns puts history into Gemini's form, in which the roles alternate.
func (p *provider) turns(history []llm.Message) (turns []turn) {
	for _, message := range history {
		role, parts := "user", p.parts(message)
		if message.Role == llm.RoleAssistant {
			role = "model"
		}
		if last := len(turns) - 1; last >= 0 && turns[last].Role == role {
			turns[last].Parts = append(turns[last].Parts, parts...)
		} else if len(parts) > 0 {
			turns = append(turns, turn{role, parts})
		}
	}
	return turns
}

func (p *provider) parts(message llm.Message) []object {
	if message.Role == llm.RoleTool {
		if p.historyCalls {
			return []object{{"functionResponse": functionResponse(*message.Result)}}
		}
		return textParts(live.ResultWords(*message.Result))
	}
	parts := textParts(message.Text)
	for _, call := range message.Calls {
		if !p.historyCalls {
			parts = append(parts, textParts(live.CallWords(call))...)
			continue
		}
		past := object{"id": call.ID, "name": call.Name}
		if json.Unmarshal(call.Arguments, new(map[string]json.RawMessage)) == nil { // another model may have written anything
			past["args"] = call.Arguments
		}
		parts = append(parts, object{"functionCall": past})
	}
	return parts
}

func functionResponse(result llm.ToolResult) object {
	response := object{"output": result.Output}
	if result.Failed {
		response = object{"error": live.Failure(result)}
	}
	return object{"id": result.CallID, "name": result.Name, "response": response}
}

func textParts(texts ...string) (parts []object) {
	for _, text := range texts {
		if text != "" {
			parts = append(parts, object{"text": text})
		}
	}
	return parts
}
