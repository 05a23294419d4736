package elevenlabs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// largestCatalogue keeps the prompt within the context of the hosted models.
const largestCatalogue = 256 << 10

// toolSettings are those on which an approval wait depends.
type toolSettings struct {
	Type             string  `json:"type"`
	Name             string  `json:"name"`
	ExpectsResponse  bool    `json:"expects_response"`
	TimeoutSeconds   float64 `json:"response_timeout_secs"`
	InterruptionMode string  `json:"interruption_mode"`
	ExecutionMode    string  `json:"execution_mode"`
}

// genericTool stands for every tool. It has no timeout, because a card with
// "More time" outlasts the longest finite one, 120 s. If it could be
// interrupted, speech would make the agent deny a tool that goes on to run.
var genericTool = toolSettings{
	Type: "client", Name: "sayso_tool", ExpectsResponse: true, TimeoutSeconds: -1,
	InterruptionMode: "disable_during_tool", ExecutionMode: "immediate",
}

var genericToolConfig = struct {
	toolSettings
	Description   string `json:"description"`
	PreToolSpeech string `json:"pre_tool_speech"`
	Parameters    object `json:"parameters"`
}{
	toolSettings:  genericTool,
	Description:   "Runs one of the tools that the system prompt lists, and returns its result.",
	PreToolSpeech: "off",
	Parameters: object{"type": "object", "required": []string{"name", "arguments"}, "properties": object{
		"name":      object{"type": "string", "description": "The name of a listed tool."},
		"arguments": object{"type": "string", "description": "A JSON object that fits that tool's parameters; {} if it has none."},
	}},
}

// initiation is the first message of a conversation.
func (p *provider) initiation(a *agent, setup voiceproviders.Setup) object {
	prompt := object{"prompt": literal(setup.Instructions + "\n\n" + p.catalogue(setup.Tools))}
	agent := object{"prompt": prompt, "first_message": literal(setup.Greeting)}
	override := object{"agent": agent}
	if a.otherTools() {
		prompt["tool_ids"] = []string{a.needs.toolID}
	}
	if a.otherLanguage() {
		agent["language"] = a.preset()
	}
	if a.otherVoice() {
		override["tts"] = object{"voice_id": a.needs.voice}
	}
	return object{"type": "conversation_initiation_client_data", "conversation_config_override": override}
}

// literal breaks up {{name}}, which the service would replace by a variable or
// hang up over.
func literal(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "{{", "{ {"), "{{", "{ {")
}

// catalogue lists the tools, one JSON object a line.
func (p *provider) catalogue(tools []llm.Tool) string {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, tool := range tools {
		schema, err := toolschema.Object(tool.Schema)
		if err != nil {
			continue // CheckTool tells why
		}
		if lines.Len()+len(schema)+len(tool.Description) > largestCatalogue {
			p.Log.Warn("a tool does not fit in the ElevenLabs prompt", "tool", tool.Name, "limit_bytes", largestCatalogue)
			continue
		}
		_ = encoder.Encode(struct { // the schema is valid JSON
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		}{tool.Name, tool.Description, schema})
	}
	if lines.Len() == 0 {
		return "You have no tools. Never call " + genericTool.Name + "."
	}
	return "# Tools\nTo use one of these, call " + genericTool.Name + " with its name and its arguments.\n" + lines.String()
}

// unwrap gives the call that a call of the generic tool stands for.
func unwrap(id, name string, parameters json.RawMessage) llm.ToolCall {
	var inner struct {
		Name      string
		Arguments json.RawMessage
	}
	if name == genericTool.Name && json.Unmarshal(parameters, &inner) == nil && inner.Name != "" {
		name, parameters = inner.Name, inner.Arguments
		if written := ""; json.Unmarshal(parameters, &written) == nil { // else the model wrote the object itself
			parameters = json.RawMessage(written)
		}
	}
	if len(bytes.TrimSpace(parameters)) == 0 {
		parameters = json.RawMessage("{}")
	}
	return llm.ToolCall{ID: id, Name: name, Arguments: parameters}
}

// recap words a history as background. Quoting keeps one speaker from posing as another.
func recap(history []llm.Message) string {
	var text strings.Builder
	text.WriteString("The conversation so far. Carry on from it, without a new greeting.")
	for _, message := range history {
		if message.Role == llm.RoleTool {
			text.WriteString("\n" + live.ResultWords(*message.Result))
		} else if message.Text != "" {
			fmt.Fprintf(&text, "\n%s: %q", message.Role, message.Text)
		}
		for _, call := range message.Calls {
			text.WriteString("\n" + live.CallWords(call))
		}
	}
	return text.String()
}
