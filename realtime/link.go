package realtime

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// link is one provider session. A conversation goes through several when it
// reconnects, fails over or falls back to text.
type link struct {
	id           string
	voice        Voice
	capabilities voiceproviders.Capabilities
	playback     *playback
	events       chan linkEvent
	// ctx ends when the loop lets go of the link.
	ctx    context.Context
	cancel context.CancelFunc

	// Owned by the provider's goroutine.
	active *reply

	// Owned by the loop.
	session  voiceproviders.Session // nil until it is open
	openedAt time.Time
	heard    map[string]*entry // the learner's utterances, by the provider's id
	failures int               // replies in a row
	hasEdges bool              // it has said when the learner stops speaking
}

// linkEvent is a provider's event and the reply that was active when it came.
type linkEvent struct {
	event voiceproviders.Event
	reply *reply
}

func newLink(ctx context.Context, voice Voice, p *playback) *link {
	const backlog = 256
	l := &link{id: store.NewID(), voice: voice, capabilities: voice.Provider.Capabilities(), playback: p,
		events: make(chan linkEvent, backlog), heard: map[string]*entry{}}
	l.ctx, l.cancel = context.WithCancel(ctx)
	return l
}

// announcementPrefix starts the ids of the replies that are approval prompts.
const announcementPrefix = "sayso-prompt-"

func (r *reply) isAnnouncement() bool { return strings.HasPrefix(r.id, announcementPrefix) }

// Audio implements voiceproviders.Listener. Sound goes straight to the playout.
func (l *link) Audio(reply string, rate int, pcm []int16) {
	if l.active == nil || l.active.id != reply || l.ctx.Err() != nil {
		return
	}
	if err := l.playback.play(l.active, rate, pcm); errors.Is(err, media.ErrQueueFull) {
		l.Event(voiceproviders.Failed{Err: errSpeechQueue})
	}
}

var errSpeechQueue = fault.New(fault.Limit, "The limit of speech queued per call is reached, so the rest of the reply is not spoken")

// Event implements voiceproviders.Listener. What concerns sound is done here
// and now; the rest is the loop's.
func (l *link) Event(event voiceproviders.Event) {
	if l.ctx.Err() != nil {
		return
	}
	concerned := l.active
	switch event := event.(type) {
	case voiceproviders.ReplyStarted:
		l.playback.seal(l.active)
		if l.active = l.playback.begin(l, event.Reply); l.active == nil {
			return
		}
		concerned = l.active
	case voiceproviders.ReplyEnded:
		l.playback.seal(l.active)
		l.active = nil
	case voiceproviders.SpeechStarted, voiceproviders.Interrupted:
		l.playback.cut(everyReply)
	}
	select {
	case l.events <- linkEvent{event: event, reply: concerned}:
	case <-l.ctx.Done():
	}
}
