package elevenlabsemu

import (
	"context"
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
