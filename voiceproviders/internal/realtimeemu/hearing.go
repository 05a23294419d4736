package realtimeemu

import (
	"context"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
)

const transcription = "conversation.item.input_audio_transcription."

func (c *conn) hearBase64(ctx context.Context, sound []byte) *Fault {
	pcm, err := media.AppendFromBase64(c.pcm[:0], sound)
	return c.hear(ctx, pcm, err)
}

func (c *conn) hearBinary(ctx context.Context, sound []byte) *Fault {
	if !c.dialect.Grok {
		return Invalid("invalid_event", "Binary frames are not supported.")
	}
	pcm, err := media.AppendSamples(c.pcm[:0], sound)
	return c.hear(ctx, pcm, err)
}

func (c *conn) hear(ctx context.Context, pcm []int16, undecodable error) *Fault {
	const longestBuffer = 5 * time.Minute
	switch rate := c.settings.InRate; {
	case undecodable != nil:
		return Invalid("invalid_value", "Invalid audio: %v.", undecodable)
	case c.dialect.Grok && !c.configured:
		return Invalid("invalid_event", "Audio came before session.updated.")
	case c.settings.DetectsTurns:
		c.pcm, c.received = pcm, c.received+media.Duration(len(pcm), rate)
		c.ear.Listen(pcm, c.speechStarted, func(words string) { c.speechStopped(ctx, words) })
	case media.Duration(len(c.buffered), rate) > longestBuffer:
		return Invalid("invalid_value", "The input audio buffer is full.")
	default:
		c.buffered = append(c.buffered, pcm...)
	}
	return nil
}

func (c *conn) speechStarted() {
	c.utterance = newID("item")
	c.send("input_audio_buffer.speech_started", Object{"item_id": c.utterance, "audio_start_ms": c.received.Milliseconds()})
	c.stop("turn_detected")
}

// speechStopped commits the utterance and answers it. OpenAI's transcript ends
// only after the reply has begun.
func (c *conn) speechStopped(ctx context.Context, words string) {
	c.stop("turn_detected")
	answer := &reply{unasked: true}
	early := c.quirk().EarlyReply
	if early {
		c.announce(answer)
	}
	c.send("input_audio_buffer.speech_stopped", Object{"item_id": c.utterance, "audio_end_ms": c.received.Milliseconds()})
	c.commitWords(words)
	if c.dialect.Grok {
		c.transcribed(words)
	}
	if !early {
		c.announce(answer)
	}
	if !c.dialect.Grok {
		c.transcribed(words)
	}
	c.generate(ctx, answer)
}

// commit ends a manual turn.
func (c *conn) commit() *Fault {
	clip := media.Clip{Rate: c.settings.InRate, PCM: c.buffered}
	if clip.Duration() < 100*time.Millisecond {
		return Invalid("input_audio_buffer_commit_empty", "Expected at least 100ms of audio, but the buffer has %v.", clip.Duration())
	}
	c.buffered, c.utterance = nil, newID("item")
	words := c.script.Hear(clip)
	c.commitWords(words)
	c.transcribed(words)
	return nil
}

// commitWords adds the utterance and sends the drafts of its transcript.
func (c *conn) commitWords(words string) {
	c.send("input_audio_buffer.committed", Object{"item_id": c.utterance})
	c.add(&item{id: c.utterance, kind: kindMessage, role: llm.RoleUser, text: words, spoken: true}, "completed")
	if !c.settings.Transcribes {
		return
	}
	var end int
	if c.dialect.Grok {
		end = len(c.runningOn)
		c.runningOn = strings.TrimSpace(c.runningOn + " " + words)
		words = c.runningOn
	}
	for word := range strings.SplitAfterSeq(words[end:], " ") {
		end += len(word)
		if draft := words[:end]; c.dialect.Grok {
			c.send(transcription+"updated", Object{"item_id": c.utterance, "transcript": draft})
			c.send(transcription+"completed", Object{"item_id": c.utterance, "transcript": draft, "status": "in_progress"})
		} else {
			c.send(transcription+"delta", Object{"item_id": c.utterance, "content_index": 0, "delta": word})
		}
	}
}

func (c *conn) transcribed(words string) {
	final := Object{"item_id": c.utterance, "content_index": 0, "transcript": words}
	switch {
	case !c.settings.Transcribes:
		return
	case c.dialect.Grok:
		final["status"], final["transcript"] = "completed", c.runningOn
		c.send(transcription+"completed", final) // it repeats itself
	default:
		final["usage"] = Object{"type": "duration", "seconds": 1}
	}
	c.send(transcription+"completed", final)
}
