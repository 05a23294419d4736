package realtimeemu

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
)

// generate produces an announced reply in the background, from the conversation as it is now.
func (c *conn) generate(ctx context.Context, r *reply) {
	ctx, r.halt = context.WithCancel(ctx)
	settings := c.settings
	request := llm.Request{Instructions: cmp.Or(r.instructions, settings.Instructions), Messages: c.conversation.messages(), Tools: settings.Tools}
	// step does nothing once the reply has been stopped.
	step := func(do func()) error {
		c.locked(func() {
			if ctx.Err() == nil {
				do()
			}
		})
		return ctx.Err()
	}
	c.tasks.Go(func() {
		defer r.halt()
		answer := llm.Reply{Message: llm.Message{Text: r.verbatim}}
		if r.verbatim == "" {
			var err error
			if answer, err = c.script.Model.Stream(ctx, request, func(string) {}); err != nil {
				_ = step(func() { c.fail(r, err) })
				return
			}
		}
		_ = step(func() { r.usage, r.calls = answer.Usage, answer.Message.Calls })
		if answer.Message.Text != "" {
			c.speak(ctx, r, answer.Message.Text, settings, step)
		}
		_ = step(func() {
			c.endSpeech(r, "completed")
			for _, call := range r.calls {
				c.sendCall(r, call, "completed")
			}
			c.finish(r, "completed", nil)
		})
	})
}

// speak streams text as sound, with its words keeping step.
func (c *conn) speak(ctx context.Context, r *reply, text string, settings Settings, step func(func()) error) {
	rate := settings.OutRate
	pcm, words := c.script.Voice(text, rate), strings.SplitAfter(text, " ")
	speech := &item{id: newID("item"), kind: kindMessage, role: llm.RoleAssistant, spoken: true}
	_ = step(func() {
		r.speech, c.settings.Spoken = speech, true
		c.send("response.output_item.added", Object{"response_id": r.id, "output_index": 0, "item": speech.wire("in_progress")})
		c.add(speech, "in_progress")
		c.sendPart(r, "response.content_part.added", Object{"part": Object{"type": "audio", "transcript": ""}})
	})
	header := fmt.Sprintf(`{"type":"response.output_audio.delta","event_id":%q,"response_id":%q,"item_id":%q,"output_index":0,"content_index":0,"delta":"`,
		newID("event"), r.id, speech.id)
	var message []byte
	var samples, said int
	_ = c.script.Stream(ctx, pcm, rate, func(piece []int16) error {
		return step(func() {
			if settings.BinaryOutput {
				message = media.AppendBytes(message[:0], piece)
				_ = c.ws.SendBinary(message)
			} else {
				message = append(media.AppendBase64(append(message[:0], header...), piece), `"}`...)
				_ = c.ws.SendText(message)
			}
			samples += len(piece)
			speech.audio = media.Duration(samples, rate)
			r.usage.AudioSeconds = speech.audio.Seconds()
			if due := (len(words)*samples + len(pcm) - 1) / len(pcm); due > said {
				delta := strings.Join(words[said:due], "")
				said, speech.text = due, speech.text+delta
				c.sendPart(r, "response.output_audio_transcript.delta", Object{"delta": delta})
			}
		})
	})
}

func (c *conn) sendPart(r *reply, kind string, event Object) {
	event["response_id"], event["item_id"], event["output_index"], event["content_index"] = r.id, r.speech.id, 0, 0
	c.send(kind, event)
}

func (c *conn) endSpeech(r *reply, status string) {
	if r.speech == nil {
		return
	}
	if !c.dialect.Grok {
		c.sendPart(r, "response.output_audio.done", Object{})
	}
	c.sendPart(r, "response.output_audio_transcript.done", Object{"transcript": r.speech.text})
	c.sendPart(r, "response.content_part.done", Object{"part": Object{"type": "audio", "transcript": r.speech.text}})
	if c.dialect.Grok {
		c.sendPart(r, "response.output_audio.done", Object{})
	}
	c.endItem(r, r.speech, status)
}

// sendCall sends a call. Only a completed one joins the conversation, and a
// repeated id is the same call.
func (c *conn) sendCall(r *reply, call llm.ToolCall, status string) {
	call.ID = cmp.Or(call.ID, newID("call"))
	made := &item{id: newID("item"), kind: kindCall, call: call}
	c.send("response.output_item.added", Object{"response_id": r.id, "output_index": len(r.output), "item": made.wire("in_progress")})
	if status == "completed" && c.conversation.find(kindCall, call.ID) == nil {
		c.add(made, "in_progress")
	}
	about := func(key string) Object {
		return Object{"response_id": r.id, "item_id": made.id, "output_index": len(r.output), "call_id": call.ID, key: string(call.Arguments)}
	}
	c.send("response.function_call_arguments.delta", about("delta"))
	done := about("arguments")
	done["name"] = call.Name
	c.send("response.function_call_arguments.done", done)
	c.endItem(r, made, status)
}

func (c *conn) endItem(r *reply, ended *item, status string) {
	c.itemDone(ended, status)
	c.send("response.output_item.done", Object{"response_id": r.id, "output_index": len(r.output), "item": ended.wire(status)})
	r.output = append(r.output, ended.wire(status))
}
