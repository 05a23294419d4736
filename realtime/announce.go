package realtime

import (
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// prompt is the request or reminder that a call is speaking or about to speak.
// There is one at a time, however many cards are open.
type prompt struct {
	kind    prompts.Kind
	reminds bool
	pending bool             // waiting for the provider to finish a reply
	sound   *media.Utterance // played by the server
}

// onCallCard pauses the microphone and speaks the request while cards are open.
func (c *conversation) onCallCard(card approval.Approval, opened, ended bool) {
	c.setPaused(c.cards.Open())
	if (opened || ended) && c.call.prompt.reminds || !c.cards.Open() {
		c.stopPrompt()
	}
	if opened && !c.prompting() {
		c.call.prompt = prompt{kind: wordsFor(card, prompts.Request), pending: true}
	}
}

// wordsFor returns usual, unless the card asks for an answer rather than approval.
func wordsFor(card approval.Approval, usual prompts.Kind) prompts.Kind {
	if card.Kind != "" {
		return prompts.Question
	}
	return usual
}

func (c *conversation) prompting() bool {
	p := c.call.prompt
	if p.pending || p.sound != nil && !p.sound.Progress().Done {
		return true
	}
	for _, r := range c.playback.look() {
		if r.isAnnouncement() {
			return true
		}
	}
	return false
}

func (c *conversation) stopPrompt() {
	if sound := c.call.prompt.sound; sound != nil {
		if sound.Cut(); sound.Progress().Started && sound.Progress().Cut {
			c.tellCaller(Event{Type: "audio.flush"})
		}
	}
	c.playback.cut((*reply).isAnnouncement)
	c.settleReplies()
	c.call.prompt = prompt{}
}

func (c *conversation) advancePrompts(now time.Time) {
	if !c.cards.Open() && !c.announceAgents(now) {
		c.stopPrompt() // also one that began just as its card ended
		return
	}
	if card, due := c.cards.Due(now); due {
		c.tellCaller(Event{Type: "approval.reminder", Approval: &card})
		if !c.prompting() {
			c.call.prompt = prompt{kind: wordsFor(card, prompts.Reminder), reminds: true, pending: true}
		}
	}
	p := &c.call.prompt
	if !p.pending {
		return
	}
	voice := c.failover.voice()
	if announcer := c.announcer(); announcer == nil {
		// The playout queues it behind the speech that is already there.
		clip := voice.Prompts.Clip(p.kind)
		p.pending, p.sound = false, c.call.stream.Say(clip.Rate)
		if err := p.sound.Write(clip.PCM); err != nil {
			c.log.Warn("an approval prompt could not be queued", "error", err)
		}
		p.sound.End()
	} else if !c.turn.replying {
		p.pending = false
		announcer.Announce(announcementPrefix+store.NewID(), voice.Prompts.Text(p.kind))
	}
}

// announcer is the session, if prompts are best spoken through it: a sentence
// rendered beforehand is surer, since it needs nothing of the provider now.
func (c *conversation) announcer() voiceproviders.Announcer {
	if c.link == nil {
		return nil
	}
	if _, renders := c.link.voice.Provider.(voiceproviders.Renderer); renders {
		return nil
	}
	announcer, _ := c.link.session.(voiceproviders.Announcer)
	return announcer
}
