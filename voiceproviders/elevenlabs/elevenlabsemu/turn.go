package elevenlabsemu

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

func (c *conversation) speechStarted() {
	c.Do(func() {
		if !c.guarded() {
			c.speaking = true
			c.bargeIn()
		}
	})
}

func (c *conversation) speechEnded(transcript string) {
	c.Do(func() {
		// Speech that outlasts the tool is heard after all.
		if c.speaking, c.stirred = false, time.Now(); c.guarded() || transcript == "" {
			return
		}
		c.userTurn()
		first, _, _ := strings.Cut(transcript, " ")
		c.event("tentative_user_transcript", "tentative_user_transcription_event", object{"user_transcript": first})
		c.event("user_transcript", "user_transcription_event", object{"user_transcript": transcript})
		c.Add(llm.RoleUser, transcript)
		c.reply()
	})
}

// bargeIn stops the agent. Some of its sound is still on the way.
func (c *conversation) bargeIn() {
	if c.Stop(); c.saying == "" {
		return
	}
	stale := c.appendAudio(nil, c.server.script.Voice("stale", c.rate), nil)
	c.event("agent_response_correction", "agent_response_correction_event", object{"original_agent_response": c.saying, "corrected_agent_response": ""})
	c.turn, c.saying = c.turn+1, ""
	c.event("interruption", "interruption_event", object{})
	_ = c.conn.SendText(stale)
}

// userTurn makes way for what the user said or typed.
func (c *conversation) userTurn() {
	c.bargeIn()
	for _, call := range c.Open() {
		c.lapse(call.ID, "The call was abandoned.")
	}
	c.turn++
	c.takeHeld()
}

func (c *conversation) takeHeld() {
	for _, text := range c.held {
		c.Add(llm.RoleUser, text)
	}
	c.held = nil
}

func (c *conversation) reply() {
	c.Start(func(ctx context.Context, request llm.Request) {
		if reply, err := c.server.script.Model.Stream(ctx, request, func(string) {}); err == nil {
			c.say(ctx, reply.Message)
		} else if ctx.Err() == nil {
			c.fail(websocket.CloseInternalServerErr, "llm_error")
		}
	})
}

// say speaks, makes the calls, and then waits while the sound would be playing.
func (c *conversation) say(ctx context.Context, message llm.Message) {
	played, last := time.Now(), false
	if message.Text != "" {
		played = played.Add(c.speak(ctx, message.Text))
	}
	_ = c.Within(ctx, func() {
		for _, call := range message.Calls {
			c.call(call)
		}
		if last = len(c.Open()) == 0 && !c.quirks.NoCompletion; last {
			c.event("context_usage", "context_usage_event", object{"model": "hosted", "context_tokens": 400, "context_limit_tokens": 1 << 20})
		}
	})
	select {
	case <-time.After(time.Until(played)):
		_ = c.Within(ctx, func() {
			if last {
				c.event("agent_response_complete", "agent_response_complete_event", object{})
			}
			c.saying, c.stirred = "", time.Now()
			c.Stop()
		})
	case <-ctx.Done():
	}
}

func (c *conversation) speak(ctx context.Context, text string) time.Duration {
	pcm, chars := c.server.script.Voice(text, c.rate), strings.Split(text, "")
	length := media.Duration(len(pcm), c.rate)
	charTime := length / time.Duration(len(chars))
	tell := func() { c.event("agent_response", "agent_response_event", object{"agent_response": text}) }
	_ = c.Within(ctx, func() {
		c.saying = text
		c.Add(llm.RoleAssistant, text)
		if c.quirks.EarlyText {
			tell()
		}
	})
	var frame []byte
	sent, told := 0, 0 // samples and characters
	_ = c.server.script.Stream(ctx, pcm, c.rate, func(piece []int16) error {
		zero := media.Duration(sent, c.rate)
		sent += len(piece)
		var starts, durations []int64
		from := told
		for ; told < len(chars) && told*len(pcm) < sent*len(chars); told++ {
			starts = append(starts, max(charTime*time.Duration(told)-zero, 0).Milliseconds())
			durations = append(durations, charTime.Milliseconds())
		}
		var timing object
		if told > from && !c.quirks.NoAlignment {
			timing = object{"chars": chars[from:told], "char_start_times_ms": starts, "char_durations_ms": durations}
		}
		return c.Within(ctx, func() {
			frame = c.appendAudio(frame[:0], piece, timing)
			_ = c.conn.SendText(frame)
		})
	})
	if !c.quirks.EarlyText {
		_ = c.Within(ctx, tell)
	}
	return length
}

func (c *conversation) appendAudio(frame []byte, pcm []int16, timing object) []byte {
	frame = media.AppendBase64(append(frame, `{"audio_event":{"audio_base_64":"`...), pcm)
	frame = fmt.Appendf(frame, `","event_id":%#v`, c.eventID())
	if timing != nil {
		frame = append(append(frame, `,"alignment":`...), mind.JSON(timing)...)
	}
	return append(frame, `},"type":"audio"}`...)
}

// timeOut runs the timers of the tools and of the turn.
func (c *conversation) timeOut() {
	for _, call := range c.Open() {
		if wait := c.waits[call.ID]; !wait.until.IsZero() && !time.Now().Before(wait.until) {
			c.lapse(call.ID, "The tool timed out.")
			c.ended(call.ID, wait.tool, true)
		}
	}
	// Whether the real timer runs during a call is unknown, so this one does.
	if patience := seconds(setting[float64](c, "turn.turn_timeout")); patience > 0 && time.Since(c.stirred) >= patience && !c.Busy() && !c.speaking {
		c.turn++
		c.event("user_transcript", "user_transcription_event", object{"user_transcript": "..."})
		c.Start(func(ctx context.Context, _ llm.Request) { c.say(ctx, llm.Message{Text: "Are you still there?"}) })
	}
}
