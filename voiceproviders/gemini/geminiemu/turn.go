package geminiemu

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
)

func (c *conversation) sendContent(content object) { c.send(object{"serverContent": content}) }

// transcribe sends a transcript word by word.
func (c *conversation) transcribe(field string, wanted *transcription, text string) {
	for word := range strings.SplitAfterSeq(text, " ") {
		if wanted != nil && word != "" {
			c.sendContent(object{field: object{"text": word}})
		}
	}
}

func (c *conversation) tellHeard() {
	c.transcribe("inputTranscription", c.setup.InputAudioTranscription, c.untold)
	c.untold = ""
}

func (c *conversation) edge(kind string) {
	if !c.model.legacy {
		c.send(object{"voiceActivity": object{"type": kind}})
	}
}

func (c *conversation) speechStarted() {
	c.Do(func() {
		c.speaking = true
		c.edge("ACTIVITY_START")
		c.interrupt()
	})
}

func (c *conversation) speechEnded(transcript string) {
	c.Do(func() {
		if c.speaking, c.untold = false, transcript; !c.server.quirk().LateTranscripts {
			c.tellHeard()
		}
		c.edge("ACTIVITY_END")
		if transcript == "" { // the model lets it pass
			c.repay()
			return
		}
		c.interrupt()
		c.Add(llm.RoleUser, transcript)
		c.owed = 0
		c.reply()
	})
}

// interrupt is what new input does to a turn.
func (c *conversation) interrupt() {
	if c.blocked {
		c.withdraw()
	} else if c.Busy() {
		c.sendContent(object{"interrupted": true})
		c.endTurn()
	}
}

func (c *conversation) withdraw() {
	var ids []string
	for _, call := range c.Open() {
		ids = append(ids, call.ID)
	}
	c.Forget()
	c.send(object{"toolCallCancellation": object{"ids": ids}})
	if c.blocked {
		c.blocked = false
		c.interrupt()
	}
}

func (c *conversation) endTurn() {
	c.Stop()
	content := object{"turnComplete": true}
	if c.model.thinks {
		if content["interactionStatus"] = "IDLE"; len(c.Open()) > 0 {
			content["interactionStatus"] = "IN_PROGRESS"
		}
	}
	c.send(object{"serverContent": content, "usageMetadata": object{
		"promptTokenCount": c.usage.InputTokens, "responseTokenCount": c.usage.OutputTokens,
		"totalTokenCount": c.usage.InputTokens + c.usage.OutputTokens,
	}})
	c.usage = llm.Usage{}
	c.offerHandle()
}

// repay starts a reply that a result asked for, if nobody is talking.
func (c *conversation) repay() {
	if c.owed > 0 && !c.Busy() && !c.speaking {
		c.owed--
		c.reply()
	}
}

func (c *conversation) reply() {
	c.blocked = false
	c.Start(c.takeTurn)
}

// dictation is a request that any real model obeys, so that scripts need not.
var dictation = regexp.MustCompile(`Say exactly this, and nothing else: (".*")$`)

func (c *conversation) think(ctx context.Context, request llm.Request) (llm.Reply, error) {
	if asked := dictation.FindStringSubmatch(request.Messages[len(request.Messages)-1].Text); asked != nil {
		text, err := strconv.Unquote(asked[1])
		return llm.Reply{Message: llm.Message{Text: text}}, err
	}
	return c.server.script.Model.Stream(ctx, request, func(string) {})
}

func (c *conversation) takeTurn(ctx context.Context, request llm.Request) {
	reply, err := c.think(ctx, request)
	if err != nil {
		if ctx.Err() == nil {
			c.conn.CloseWith(websocket.CloseInternalServerErr, "Internal error encountered.")
		}
		return
	}
	text, late := reply.Message.Text, c.server.quirk().LateTranscripts
	tell := func() { c.tellHeard(); c.transcribe("outputTranscription", c.setup.OutputAudioTranscription, text) }
	_ = c.Within(ctx, func() {
		c.usage.InputTokens += reply.Usage.InputTokens
		c.usage.OutputTokens += reply.Usage.OutputTokens
		c.Add(llm.RoleAssistant, text)
		c.send(object{})
		c.sendContent(object{})
		c.sendContent(object{"modelTurn": object{"parts": []object{{"text": "Thinking it over.", "thought": true}}}})
		if !late {
			tell()
		}
	})
	played := c.speak(ctx, text)
	var blocked bool
	_ = c.Within(ctx, func() {
		if late {
			tell()
		}
		if c.call(reply.Message.Calls); !c.blocked {
			c.sendContent(object{"generationComplete": true})
		}
		blocked = c.blocked
	})
	if blocked {
		return
	}
	select {
	case <-time.After(time.Until(played)):
		_ = c.Within(ctx, func() { c.endTurn(); c.repay() })
	case <-ctx.Done():
	}
}

// speak sends the sound of text, and returns when it will have been played.
func (c *conversation) speak(ctx context.Context, text string) time.Time {
	if text == "" {
		return time.Now()
	}
	pcm := c.server.script.Voice(text, outputRate)
	played := time.Now().Add(media.Duration(len(pcm), outputRate))
	var frame []byte
	_ = c.server.script.Stream(ctx, pcm, outputRate, func(piece []int16) error {
		frame = append(frame[:0], `{"serverContent": {"modelTurn": {"parts": [{"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": "`...)
		frame = append(media.AppendBase64(frame, piece), `"}}], "role": "model"}}}`...)
		return c.Within(ctx, func() { _ = c.conn.SendBinary(frame) })
	})
	return played
}

func (c *conversation) call(calls []llm.ToolCall) {
	var batch, parts []object
	for _, call := range calls {
		call = c.Call(call)
		wire := object{"id": call.ID, "name": call.Name, "args": call.Arguments}
		batch, parts = append(batch, wire), append(parts, object{"functionCall": wire})
		c.blocked = c.blocked || c.blocks[call.Name] || c.model.legacy
	}
	if len(batch) == 0 {
		return
	}
	if c.server.quirk().RepeatCalls {
		c.sendContent(object{"modelTurn": object{"parts": parts}})
	}
	c.send(object{"toolCall": object{"functionCalls": batch}})
}
