package elevenlabsemu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

// forbidden returns the first override that is not allowed.
func forbidden(override, allowed object) string {
	for name, value := range override {
		if inner, ok := value.(object); ok {
			if name := forbidden(inner, field[object](allowed, name)); name != "" {
				return name
			}
		} else if allowed[name] != true || name == "tools" {
			return name
		}
	}
	return ""
}

func (c *conversation) begin(m *clientMessage) *refusal {
	if name := forbidden(m.Override, field[object](c.agent, "platform_settings.overrides.conversation_config_override")); name != "" {
		c.sendMetadata() // the service refuses only after it
		return violation(fmt.Sprintf("Override for field '%s' is not allowed by config.", name))
	}
	if language := field[string](m.Override, "agent.language"); language != "" && setting[object](c, "language_presets")[language] == nil {
		return violation("The agent does not have the language " + language) // the service is reported never to answer
	}
	if c.quirks.Trouble != 0 {
		c.send("client_error", "error_event", object{"code": c.quirks.Trouble, "error_name": "trouble"})
	}
	merge(c.agent, object{"conversation_config": m.Override})
	c.Instructions = setting[string](c, "agent.prompt.prompt")
	greeting := setting[string](c, "agent.first_message")
	for _, use := range variable.FindAllStringSubmatch(c.Instructions+greeting, -1) {
		if m.Variables[use[1]] == nil {
			return violation("Missing required dynamic variable " + use[1])
		}
	}
	if no := c.equip(); no != nil {
		return no
	}
	input := c.sendMetadata()
	c.ear, c.waits, c.lapsed, c.stirred = c.server.script.NewEar(input), map[string]toolWait{}, map[string]bool{}, time.Now()
	if c.quirks.Full && field[bool](c.agent, "platform_settings.queueing_config.enabled") {
		c.send("queue_status", "queue_status_event", object{"status": "waiting"})
		_ = c.conn.SendText(c.appendAudio(nil, c.server.script.Voice("hold music", c.rate), nil))
		return nil
	}
	if c.turn++; greeting != "" {
		c.Start(func(ctx context.Context, _ llm.Request) { c.say(ctx, llm.Message{Text: greeting}) })
	}
	return nil
}

func (c *conversation) sendMetadata() (inputRate int) {
	input := cmp.Or(c.quirks.InputFormat, setting[string](c, "asr.user_input_audio_format"))
	output := cmp.Or(c.quirks.OutputFormat, setting[string](c, "tts.agent_output_audio_format"))
	c.send("conversation_initiation_metadata", "conversation_initiation_metadata_event", object{
		"conversation_id": "conv_1", "user_input_audio_format": input, "agent_output_audio_format": output,
	})
	const ulawRate = 8000
	c.rate = cmp.Or(rateOf(output), ulawRate)
	return cmp.Or(rateOf(input), ulawRate)
}

// equip finds the agent's tools. Like a real model, the script also learns of
// those that the prompt lists as lines of JSON.
func (c *conversation) equip() *refusal {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.voices = append(c.server.voices, setting[string](c, "tts.voice_id"))
	for _, id := range setting[[]any](c, "agent.prompt.tool_ids") {
		tool := field[object](lookUp(c.server.tools, "id", id), "tool_config")
		if tool == nil {
			return violation(fmt.Sprintf("There is no tool %v.", id))
		}
		if c.tools = append(c.tools, tool); !dispatches(tool) {
			c.Tools = append(c.Tools, llm.Tool{Name: field[string](tool, "name"), Description: field[string](tool, "description"), Schema: mind.JSON(tool["parameters"])})
		}
	}
	for line := range strings.Lines(c.Instructions) {
		var listed struct {
			Name, Description string
			Parameters        json.RawMessage
		}
		if json.Unmarshal([]byte(line), &listed) == nil && listed.Name != "" {
			c.Tools = append(c.Tools, llm.Tool{Name: listed.Name, Description: listed.Description, Schema: listed.Parameters})
		}
	}
	return nil
}
