package realtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	openTimeout = 10 * time.Second
	// How many bytes of history a session starts with. A text model trims to its
	// own context; a speech model's is small, and it bills for every item.
	textHistory   = 2 << 20
	speechHistory = 48 << 10
)

// carryOn is told to the model only; it is no part of the transcript.
const carryOn = "[Notice from the system, not from the user.] The connection broke during your last reply. " +
	"Carry on from where it stopped, without mentioning this."

func (e *Engine) textOnly() *failover { return newFailover([]Voice{{Provider: e.Text}}) }

// soundless reports whether the link's replies bypass the playout: text, or relayed video.
func (l *link) soundless() bool { return l.voice.Prompts == nil || l.capabilities.Video }

// instructions are the admin's, and then what any model must know of its situation.
func (c *conversation) instructions() string {
	parts := []string{c.assistant.Instructions, c.toolset.Context}
	if base, _, _ := strings.Cut(c.assistant.Language, "-"); !strings.EqualFold(base, "en") {
		parts = append(parts, fmt.Sprintf("Use the language with the BCP 47 tag %q, unless you are asked for another.", c.assistant.Language))
	}
	if c.call != nil {
		parts = append(parts, "This is a voice call, and your replies are spoken aloud. Use plain sentences, with no Markdown, lists or emoji.")
	}
	if c.agent != nil {
		parts = append(parts, agentInstructions)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// connectIfDue opens the next provider session from the transcript so far.
func (c *conversation) connectIfDue(now time.Time) {
	if c.link != nil || c.toolset == nil || !due(c.connectAt, now) {
		return
	}
	l := newLink(c.ctx, c.failover.voice(), &c.playback)
	c.link, c.connectAt = l, time.Time{}
	budget := speechHistory
	if l.capabilities.NeedsModel || c.call == nil {
		budget = textHistory
	}
	setup := voiceproviders.Setup{
		Instructions: c.instructions(),
		Language:     c.assistant.Language, History: c.transcript.history(budget), Tools: c.toolset.Offered,
		Model: c.meter.Model(c.watch.Model(c.assistant.Model), c.assistant.ModelLabel),
	}
	if c.call != nil {
		setup.Relay = c.call.stream.Relay()
		if !c.turn.begun {
			setup.Greeting = c.assistant.Greeting
		}
		l.voice.Prompts.Warm()
	}
	// Whatever the last session left unanswered, this one answers.
	if n := len(setup.History); n > 0 && c.turn.unanswered {
		c.turn.owed = setup.History[n-1].Role != llm.RoleAssistant
	}
	if c.turn.brokenOff && !c.wantsReply() && !c.assistant.ObeysCommands(l.voice) {
		c.transcript.tellLater(&entry{message: Message{ID: store.NewID(), Role: roleUser, Text: carryOn}})
	}
	c.turn.brokenOff = false
	setup.History = c.withBackground(setup.History)
	c.workers.Go(func() {
		opening, cancel := context.WithTimeout(l.ctx, openTimeout)
		session, err := l.voice.Provider.Open(opening, setup, l)
		cancel()
		c.post(func() { c.onOpened(l, session, err) })
		if err == nil {
			<-l.ctx.Done()
			session.Close()
		}
	})
}

func (c *conversation) onOpened(l *link, session voiceproviders.Session, err error) {
	switch {
	case l != c.link: // let go of while it was opening
	case err != nil:
		c.onLinkFailed(err)
	default:
		l.session, l.openedAt = session, time.Now()
		if c.call != nil {
			c.call.stream.Listen(l.capabilities.InputRate, session.SendAudio)
			c.meter.SetVoice(l.capabilities.Label)
		}
	}
}

// onLinkFailed moves on to the next session, or to text when no voice is left.
// Open cards and running tools belong to the conversation, and are not touched.
func (c *conversation) onLinkFailed(err error) {
	var lasted time.Duration
	if c.link.session != nil && c.link.failures == 0 {
		lasted = time.Since(c.link.openedAt)
	}
	c.log.Warn("a provider session ended", "provider", c.link.capabilities.Label, "error", err)
	c.watch.Failed(c.link.capabilities.Label, err)
	c.dropLink()
	var more bool
	switch c.connectAt, more = c.failover.failed(err, lasted); {
	case more:
	case c.call != nil:
		c.continueInText(endProvider, "provider_failed", c.failover.explain())
	default:
		c.fail("provider_failed", explain(err))
	}
}

// dropLink lets go of the session.
func (c *conversation) dropLink() {
	l := c.link
	if l == nil {
		return
	}
	if c.call != nil {
		c.call.stream.Listen(0, nil)
	}
	c.link = nil
	l.cancel()
	// Words that had arrived are kept, but the session can ask for nothing more.
	for len(l.events) > 0 {
		c.transcribe(l, <-l.events)
	}
	for _, e := range l.heard {
		if !e.message.Final {
			c.keep(e, nil)
		}
	}
	// A reply that the session finished plays on. One that it did not is cut.
	if c.playback.cut(func(r *reply) bool { return r.link == l && !r.sealed }) && len(c.working) == 0 {
		c.turn.brokenOff, c.turn.unanswered = true, true
	}
	c.settleReplies()
	c.turn.speakingUntil, c.turn.expectedUntil, c.turn.replying = time.Time{}, time.Time{}, false
	c.meter.SetVoice("")
}
