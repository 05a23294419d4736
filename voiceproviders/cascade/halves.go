// Package cascade makes a voice session out of three parts: ears that turn
// sound into text, a text model, and a voice. Turn-taking, barge-in and the
// model's history live here, so that an adapter supplies only ears and voice.
package cascade

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
)

// Halves are the two ends of one session. They may be the same connection.
type Halves struct {
	Ears  Ears
	Voice Voice
	// Close, if set, frees both and waits for their goroutines. It is called once,
	// after the last Speak has returned.
	Close func()
}

// Ears take the learner's sound, and tell an Inbox what they hear.
type Ears interface {
	// SendAudio never waits for the network. pcm is reused afterwards.
	SendAudio(pcm []int16)
}

// Voice speaks replies, one at a time.
type Voice interface {
	// Speak says one reply. There is at least one clause; each is plain text with
	// a word in it, and all but the first start with a space. Speak returns when
	// the channel is closed and everything has gone to out, or as soon as ctx ends,
	// which also closes the channel once the model has stopped.
	//
	// An *upstream.Error ends the session, so that another provider can take over,
	// unless its cause is RateLimited or BadRequest. Other errors cost one reply.
	Speak(ctx context.Context, clauses <-chan string, out Output) error
}

// LiveVoice is a Voice that plays its own sound in real time, and so gives
// Output no audio. Its Speak returns when the speech has ended, and stops the
// speech if ctx ends first. Its session is a voiceproviders.Announcer.
type LiveVoice interface {
	Voice
	// Hush stops sound that outlasted Speak. It never waits for the network.
	Hush()
}

// ErrInterrupted is returned by a Voice whose service stopped the speech because
// the learner spoke.
var ErrInterrupted = errors.New("the learner interrupted")

// Output takes one reply's speech, from any goroutine. Once the reply has been
// cut or Speak has returned, it ignores what it is given.
type Output interface {
	// Audio is the next sound, always at the same rate. pcm may be reused.
	Audio(rate int, pcm []int16)
	// Said appends text to the transcript exactly as given. endsAt is where it ends
	// in the reply's sound, or zero if that is not known.
	Said(text string, endsAt time.Duration)
}

// Text returns a provider with no ears and no voice, for text chat. Its replies
// are the model's text as it streams, unaltered.
func Text() voiceproviders.Provider { return textProvider{} }

type textProvider struct{}

func (textProvider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: "Text", Truncates: true, NeedsModel: true}
}

func (textProvider) Open(_ context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	return Open(setup, listener, func(Inbox) (Halves, error) { return Halves{}, nil })
}
