package realtimeemu

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Settings is the configuration of a session.
type Settings struct {
	Model, Instructions, Voice string
	Tools                      []llm.Tool
	Format                     string
	InRate, OutRate            int
	DetectsTurns, Transcribes  bool
	Resumption, BinaryOutput   bool
	// Spoken: a reply has had sound, which fixes OpenAI's voice.
	Spoken bool
}

// ReadRate sets *rate from an audio format, if there is one.
func ReadRate(rate *int, format Fields, rates ...int) *Fault {
	switch asked := int(format.Number("rate")); {
	case format == nil:
	case format.Text("type") != "audio/pcm":
		return Invalid("invalid_value", "Unsupported audio format %q.", format.Text("type"))
	case !slices.Contains(rates, asked):
		return Invalid("invalid_value", "The sample rate must be one of %v, not %d.", rates, asked)
	default:
		*rate = asked
	}
	return nil
}

// update applies a session.update, wholly or not at all.
func (c *conn) update(session Fields, message []byte) *Fault {
	next, quirks := c.settings, c.quirk()
	if session == nil {
		return Invalid("missing_required_parameter", "Missing required parameter: 'session'.")
	}
	if fault := c.dialect.Update(&next, session); fault != nil {
		return fault
	}
	if session.Has("instructions") {
		next.Instructions = session.Text("instructions")
	}
	if session.Has("tools") {
		var fault *Fault
		if next.Tools, fault = readTools(message, quirks.RefusedTools); fault != nil {
			return fault
		}
	}
	if quirks.MostTools > 0 && len(next.Tools) > quirks.MostTools {
		return Invalid("array_above_max_length", "There are too many tools.").excusedIf(true)
	}
	next.DetectsTurns = next.DetectsTurns && !quirks.NoDetection
	next.InRate, next.OutRate = cmp.Or(quirks.Rate, next.InRate), cmp.Or(quirks.Rate, next.OutRate)
	next.Format = cmp.Or(quirks.Format, next.Format)
	if next.InRate != c.settings.InRate {
		c.ear = c.script.NewEar(next.InRate)
	}
	c.settings = next
	if !c.configured && next.Resumption {
		c.replay(quirks)
	}
	c.configured = true
	c.send("session.updated", Object{"session": c.dialect.Describe(next)})
	return nil
}

var legalName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func readTools(message []byte, refused []string) ([]llm.Tool, *Fault) {
	var update struct {
		Session struct {
			Tools []struct {
				Type, Name, Description string
				Parameters              json.RawMessage
			}
		}
	}
	if err := json.Unmarshal(message, &update); err != nil || update.Session.Tools == nil {
		return nil, Invalid("invalid_type", "'session.tools' must be an array of tools.")
	}
	var tools []llm.Tool
	named := map[string]bool{}
	for _, tool := range update.Session.Tools {
		var schema Fields
		switch {
		case tool.Type != "function":
			return nil, Invalid("invalid_value", "A tool of type %q would be run by the provider.", tool.Type)
		case !legalName.MatchString(tool.Name), named[tool.Name]:
			return nil, Invalid("invalid_value", "The tool name %q is illegal or repeated.", tool.Name)
		case json.Unmarshal(tool.Parameters, &schema) != nil, schema.Text("type") != "object", lacksItems(schema):
			return nil, Invalid("invalid_function_parameters", "Invalid schema for function %q.", tool.Name)
		case slices.Contains(refused, tool.Name):
			return nil, Invalid("invalid_function_parameters", "Unsupported keyword in a schema.").excusedIf(true)
		}
		named[tool.Name] = true
		tools = append(tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	return tools, nil
}

// lacksItems reports whether schema describes an array without its items.
func lacksItems(schema Fields) bool {
	if schema == nil {
		return false
	}
	inner := append(slices.Concat(schema.List("anyOf"), schema.List("oneOf"), schema.List("allOf")), schema["items"])
	for _, key := range []string{"properties", "$defs", "definitions"} {
		for _, value := range schema.In(key) {
			inner = append(inner, value)
		}
	}
	return schema.Text("type") == "array" && !schema.Has("items") ||
		slices.ContainsFunc(inner, func(value any) bool { return lacksItems(fields(value)) })
}
