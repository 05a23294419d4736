package realtime

import (
	"strings"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// transcribe takes what a provider's event adds to the transcript and the bill.
func (c *conversation) transcribe(l *link, e linkEvent) {
	switch event := e.event.(type) {
	case voiceproviders.SpeechStarted:
		const most = 16
		if c.turn.placesAnswered || len(c.turn.places) == most { // what is left was only noise
			c.turn.places, c.turn.placesAnswered = nil, false
		}
		c.turn.places = append(c.turn.places, store.NewID())
	case voiceproviders.Heard:
		c.onHeard(l, event)
	case voiceproviders.ReplyStarted:
		if e.reply.opened = true; !e.reply.isAnnouncement() {
			c.turn.placesAnswered = true
			e.reply.entry = c.transcript.add(&entry{message: Message{ID: store.NewID(), Role: roleAssistant}})
		}
	case voiceproviders.ReplyText:
		if e.reply != nil && e.reply.id == event.Reply {
			c.onReplyText(e.reply, event)
		}
	case voiceproviders.ReplyEnded:
		if e.reply != nil {
			e.reply.ended = true
		}
	case voiceproviders.Used:
		c.meter.Add(l.capabilities.Label, event.Usage)
	}
}

func (c *conversation) onHeard(l *link, heard voiceproviders.Heard) {
	text := strings.TrimSpace(heard.Text)
	e := l.heard[heard.ID]
	if e == nil {
		if text == "" {
			return
		}
		id := store.NewID()
		if places := c.turn.places; len(places) > 0 {
			id, c.turn.places = places[0], places[1:]
		}
		e = c.transcript.add(&entry{message: Message{ID: id, Role: roleUser}})
		l.heard[heard.ID] = e
		c.turn.learnerSaidSomething()
	}
	if e.message.Text == text && e.message.Final == heard.Final {
		return
	}
	if e.message.Text, e.message.Final = text, false; heard.Final {
		c.keep(e, nil)
	} else {
		c.broadcast(messageEvent(e.message))
	}
}

func (c *conversation) onReplyText(r *reply, piece voiceproviders.ReplyText) {
	if r.entry == nil || r.entry.message.Final || piece.Text == "" {
		return
	}
	r.text.WriteString(piece.Text)
	r.entry.message.Text = r.text.String()
	if piece.EndsAt > 0 {
		r.marks = append(r.marks, mark{end: r.text.Len(), at: piece.EndsAt})
	}
	c.broadcast(Event{Type: "transcript.delta", Index: new(r.deltas), Message: &Message{ID: r.entry.message.ID, Role: roleAssistant, Text: piece.Text}})
	r.deltas++
}

// settleReplies stores each reply that has been heard to its end or cut short,
// and tells the provider about the cuts.
func (c *conversation) settleReplies() {
	for _, r := range c.playback.look() {
		live := r.link == c.link
		if live && (!r.opened || r.Cut && len(r.link.events) > 0 && !r.ended) {
			continue // its words are still on their way to the loop
		}
		if !r.Cut && (!r.Done || live && !r.ended) {
			continue
		}
		c.playback.forget(r.reply)
		text := strings.TrimSpace(r.text.String())
		if r.Cut && !r.link.soundless() {
			text = heardText(r.text.String(), r.marks, r.Heard, r.Total, r.ended && !r.clipped)
		}
		if r.Cut && r.Started {
			c.tellCaller(Event{Type: "audio.flush"})
		}
		if r.Cut && live {
			r.link.session.Interrupt(voiceproviders.Cut{Reply: r.id, Heard: r.Heard, Text: text})
		}
		if r.entry == nil {
			continue
		}
		r.entry.message.Text, r.entry.message.Interrupted, r.entry.message.Final = text, r.Cut, true
		if r.deltas > 0 {
			c.keep(r.entry, nil)
		}
	}
}
