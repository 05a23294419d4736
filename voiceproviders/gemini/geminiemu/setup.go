package geminiemu

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

// model is what one of the served models takes.
type model struct {
	behaviors    []string // the first is the default
	levels       []string // of thinking; "" means that none is needed
	schedules    bool
	historyCalls bool
	legacy       bool // no speech edges, and clientContent only for history
	thinks       bool
}

var models = map[string]model{
	"models/gemini-3.8-live": {
		behaviors: []string{"NON_BLOCKING", "BLOCKING"}, levels: []string{""}, schedules: true, historyCalls: true,
	},
	"models/gemini-3.8-live-extended-thinking": {
		behaviors: []string{"NON_BLOCKING"}, levels: []string{"LOW", "MEDIUM", "HIGH"}, thinks: true,
	},
	"models/gemini-3.1-flash-live-preview": {
		behaviors: []string{"BLOCKING"}, levels: []string{"", "MINIMAL", "LOW", "MEDIUM", "HIGH"}, legacy: true,
	},
}

var (
	toolName      = regexp.MustCompile(`^[A-Za-z_][\w.:-]{0,127}$`)
	parameterName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)
)

const badKey = "API key not valid. Please pass a valid API key."

func (c *conversation) begin(s *setup) *refusal {
	var served bool
	c.model, served = models[s.Model]
	level := s.GenerationConfig.ThinkingConfig.ThinkingLevel
	switch {
	case c.key == "":
		return &refusal{websocket.ClosePolicyViolation, "Method doesn't allow unregistered callers.", true}
	case c.key != emulator.Key:
		return &refusal{websocket.CloseInvalidFramePayloadData, badKey, true}
	case !served:
		return &refusal{websocket.ClosePolicyViolation, s.Model + " is not found for API version v1beta", true}
	case !slices.Equal(s.GenerationConfig.ResponseModalities, []string{"AUDIO"}):
		return invalid("These response modalities are not supported for this model.")
	case level == "" && !slices.Contains(c.model.levels, ""):
		return invalid("Thinking level must be specified for this model.")
	case !slices.Contains(c.model.levels, level):
		return invalid("This thinking level is not supported for this model.")
	case s.Proactivity.ProactiveAudio != nil && !*s.Proactivity.ProactiveAudio && !c.model.legacy:
		return invalid("Turning proactive audio off is not supported for this model.")
	}
	if no := c.declare(s); no != nil {
		return no
	}
	var instructions []string
	for _, part := range s.SystemInstruction.Parts {
		instructions = append(instructions, part.Text)
	}
	c.setup, c.Instructions, c.seeding = s, strings.Join(instructions, "\n\n"), s.HistoryConfig.InitialHistoryInClientContent
	if !s.GenerationConfig.EnableAffectiveDialog { // with it, the service never answers
		c.timers = append(c.timers, time.AfterFunc(c.server.quirk().SetupDelay, func() { c.Do(c.confirm) }))
	}
	return nil
}

func (c *conversation) confirm() {
	c.ready = true
	c.send(object{"setupComplete": object{}})
	c.offerHandle()
}

func (c *conversation) declare(s *setup) *refusal {
	c.blocks = map[string]bool{}
	for _, tool := range s.Tools {
		for _, d := range tool.FunctionDeclarations {
			behavior := cmp.Or(d.Behavior, c.model.behaviors[0])
			_, repeated := c.blocks[d.Name]
			switch {
			case !toolName.MatchString(d.Name) || repeated:
				return invalid(fmt.Sprintf("Invalid or repeated function name %q.", d.Name))
			case !slices.Contains(c.model.behaviors, behavior):
				return invalid(behavior + " function calls are not supported for this model.")
			case len(c.blocks) == 512:
				return invalid("At most 512 function declarations can be specified.")
			case d.Parameters != nil && d.Parameters.Type != "OBJECT":
				return invalid(d.Name + ".parameters must be an OBJECT.")
			}
			if d.Parameters == nil {
				d.Parameters = &schema{Type: "OBJECT"}
			} else if fault := d.Parameters.fault(); fault != "" {
				return invalid(d.Name + ".parameters: " + fault)
			}
			c.blocks[d.Name] = behavior == "BLOCKING"
			c.Tools = append(c.Tools, llm.Tool{Name: d.Name, Description: d.Description, Schema: mind.JSON(d.Parameters)})
		}
	}
	return nil
}

func (s *schema) fault() string {
	switch {
	case s == nil:
		return "a schema is missing"
	case len(s.AnyOf) == 0 && !slices.Contains([]string{"STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT"}, s.Type):
		return fmt.Sprintf("invalid type %q", s.Type)
	case s.Type == "OBJECT" && len(s.Properties) == 0:
		return "properties should be non-empty for OBJECT type"
	case len(s.Enum) > 0 && s.Type != "STRING", slices.Contains(s.Enum, ""):
		return "enum takes only strings that are not empty"
	case slices.ContainsFunc(s.Required, func(name string) bool { return s.Properties[name] == nil }):
		return "a required property is not defined"
	}
	children := slices.Clone(s.AnyOf)
	if s.Type == "ARRAY" {
		children = append(children, s.Items)
	}
	for name, property := range s.Properties {
		if !parameterName.MatchString(name) {
			return fmt.Sprintf("invalid parameter name %q", name)
		}
		children = append(children, property)
	}
	for _, child := range children {
		if fault := child.fault(); fault != "" {
			return fault
		}
	}
	return ""
}

// snapshot is what a resumption handle stands for.
type snapshot struct {
	messages []llm.Message
	over     <-chan struct{} // closed when its connection has ended
}

// offerHandle leaves seeded history out of the snapshot, as the service is reported to.
func (c *conversation) offerHandle() {
	if c.handle != "" && c.server.quirk().RareHandles {
		return
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	delete(c.server.handles, c.previous)
	c.previous, c.handle = c.handle, rand.Text()
	c.server.handles[c.handle] = snapshot{c.Request().Messages[c.seeded:], c.over}
	c.send(object{"sessionResumptionUpdate": object{"newHandle": c.handle, "resumable": true}})
}

// recall takes up an earlier conversation. It must not hold the lock.
func (c *conversation) recall(handle string) *refusal {
	c.server.mu.Lock()
	past, found := c.server.handles[handle]
	c.server.mu.Unlock()
	if !found || c.server.quirk().LostHandles {
		return &refusal{websocket.ClosePolicyViolation, "BidiGenerateContent session not found", true}
	}
	select {
	case <-past.over:
	case <-time.After(time.Second): // enough for a close that is already on its way
		return &refusal{code: websocket.CloseInternalServerErr, reason: "The session is still in use."}
	}
	c.Do(func() { c.Messages = slices.Clone(past.messages) })
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.resumptions++
	return nil
}
