package elevenlabsemu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

const (
	pingEvery = 2 * time.Second
	idleLimit = time.Minute
)

// conversation is one connection.
type conversation struct {
	server *Server
	conn   *socket.Conn
	quirks Quirks

	// The reader's own.
	ear   *emulator.Ear
	pcm   []int16
	clock sync.WaitGroup

	mind.Mind        // its lock guards the rest
	agent     object // with the overrides laid over it
	tools     []object
	rate      int // of the agent's speech
	turn      int // the event id
	pings     int
	pongs     int
	speaking  bool                // the user is
	held      []string            // typed during a tool
	waits     map[string]toolWait // by the id of an open call
	lapsed    map[string]bool     // calls whose late result is accepted and unused
	saying    string

	heardFrom, stirred time.Time
}

type clientMessage struct {
	Type       string
	Audio      live.Base64 `json:"user_audio_chunk"`
	EventID    int         `json:"event_id"`
	Text       string
	ContextID  string `json:"context_id"`
	ToolCallID string `json:"tool_call_id"`
	Result     *string
	IsError    *bool  `json:"is_error"`
	Override   object `json:"conversation_config_override"`
	Variables  object `json:"dynamic_variables"`
	ExtraBody  object `json:"custom_llm_extra_body"`
	SourceInfo object `json:"source_info"`
	UserID     string `json:"user_id"`
}

func (c *conversation) Close() error { return c.conn.Close() }

func setting[T any](c *conversation, path string) T {
	return field[T](c.agent, "conversation_config."+path)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func (c *conversation) wants(event string) bool {
	return slices.Contains(setting[[]any](c, "conversation.client_events"), any(event))
}

func (c *conversation) eventID() any {
	if c.quirks.StringIDs {
		return strconv.Itoa(c.turn)
	}
	return c.turn
}

func (c *conversation) send(kind, key string, body object) {
	_ = c.conn.SendText(mind.JSON(object{"type": kind, key: body}))
}

// event sends an event of this turn, if the agent lists it.
func (c *conversation) event(kind, key string, body object) {
	if body["event_id"] = c.eventID(); c.wants(kind) {
		c.send(kind, key, body)
	}
}

func (c *conversation) refuse(no *refusal) {
	c.server.Violate("%s", no.reason)
	c.conn.CloseWith(no.code, no.reason)
}

func (c *conversation) fail(code int, kind string) {
	c.send("error", "error_event", object{"code": code, "error_type": kind, "message": strings.ReplaceAll(kind, "_", " ")})
	c.conn.CloseWith(code, "")
}

func (c *conversation) expire() {
	if c.quirks.SilentExpiry {
		c.conn.CloseWith(websocket.CloseNormalClosure, "")
	} else {
		c.fail(websocket.CloseNormalClosure, "max_duration_exceeded")
	}
}

func (c *conversation) serve() {
	ctx, cancel := context.WithCancel(context.Background())
	decoder := live.Decoder[clientMessage]{Key: `"user_audio_chunk"`, Strict: true, Sound: func(m *clientMessage) *live.Base64 { return &m.Audio }}
	for {
		frame, binary, err := c.conn.Receive()
		if err != nil {
			break
		}
		var no *refusal
		if m, err := decoder.Decode(frame); binary || err != nil {
			no = violation(fmt.Sprintf("A message must be a text frame of known JSON: %v", err))
		} else {
			no = c.receive(ctx, m)
		}
		if no != nil {
			c.refuse(no)
			break
		}
	}
	_ = c.Close()
	cancel()
	c.clock.Wait()
	c.Do(c.Stop)
	c.Wait()
}

func (c *conversation) receive(ctx context.Context, m *clientMessage) (no *refusal) {
	var err error
	c.Do(func() {
		c.heardFrom = time.Now()
		switch {
		case (m.Type == "conversation_initiation_client_data") != (c.ear == nil):
			no = violation("The initiation comes first, and once.")
		case c.ear == nil:
			if no = c.begin(m); no == nil {
				limit := seconds(setting[float64](c, "conversation.max_duration_seconds"))
				c.clock.Go(func() { c.keepTime(ctx, limit) })
			}
		case m.Type != "" || m.Audio == nil:
			no = c.control(m)
		}
	})
	if no != nil || m.Audio == nil {
		return no
	}
	if c.pcm, err = media.AppendFromBase64(c.pcm[:0], m.Audio); err != nil {
		return violation(err.Error())
	}
	c.ear.Listen(c.pcm, c.speechStarted, c.speechEnded) // without the lock: the script's ears may be slow
	return nil
}

func (c *conversation) control(m *clientMessage) *refusal {
	switch m.Type {
	case "pong":
		if m.EventID <= c.pongs || m.EventID > c.pings {
			return violation("This pong answers no ping.")
		}
		c.pongs = m.EventID
	case "user_activity":
		c.stirred = time.Now()
	case "contextual_update":
		c.Add(llm.RoleUser, m.Text)
	case "user_message":
		if c.held = append(c.held, m.Text); !c.guarded() {
			c.userTurn()
			c.reply()
		}
	case "client_tool_result":
		return c.result(m)
	default:
		return violation(fmt.Sprintf("Unknown message type %q.", m.Type))
	}
	return nil
}

var variable = regexp.MustCompile(`{{\s*(\w+)\s*}}`)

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

func (c *conversation) keepTime(ctx context.Context, limit time.Duration) {
	ticker, capped := time.NewTicker(pingEvery), time.After(limit)
	defer ticker.Stop()
	for idle := false; !idle; {
		select {
		case <-ctx.Done():
			return
		case <-capped:
			c.expire()
			return
		case <-ticker.C:
		}
		c.Do(func() {
			idle = time.Since(c.heardFrom) >= idleLimit
			if c.pings++; c.pings == c.pongs+10 {
				c.server.Violate("pings go unanswered")
			}
			c.send("ping", "ping_event", object{"event_id": c.pings, "ping_ms": nil})
			c.timeOut()
		})
	}
	c.conn.CloseWith(websocket.CloseProtocolError, "No user message received for 60 seconds")
}
