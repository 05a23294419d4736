package cascade

import (
	"context"
	"errors"
	"sync"

	"github.com/sayso-voice/sayso/media"
)

// utteranceBacklog is how many utterances may wait for the recogniser.
const utteranceBacklog = 4

var errBacklog = errors.New("speech recognition is not keeping up, so an utterance was dropped")

// Transcriber recognises one whole utterance. It returns no text for noise, and
// ErrUnclear for speech that it cannot make out.
type Transcriber func(ctx context.Context, utterance media.Clip) (string, error)

// UtteranceEars are Ears for a recogniser that does not stream: they find the
// turns themselves, and have each one transcribed in order.
type UtteranceEars struct {
	queue   chan utterance
	cancel  context.CancelFunc
	working sync.WaitGroup

	// Owned by SendAudio's goroutine.
	inbox      Inbox
	endpointer *media.Endpointer
	turn       *Turn
}

type utterance struct {
	turn  *Turn
	sound media.Clip
}

// NewUtteranceEars listens to sound at rate until Close.
func NewUtteranceEars(inbox Inbox, rate int, transcribe Transcriber) *UtteranceEars {
	ctx, cancel := context.WithCancel(inbox.s.ctx)
	e := &UtteranceEars{queue: make(chan utterance, utteranceBacklog), cancel: cancel, inbox: inbox, endpointer: media.NewEndpointer(rate)}
	e.working.Go(func() {
		for {
			select {
			case u := <-e.queue:
				if text, err := transcribe(ctx, u.sound); err != nil {
					u.turn.Fail(err)
				} else {
					u.turn.End(text)
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return e
}

// SendAudio implements Ears.
func (e *UtteranceEars) SendAudio(pcm []int16) {
	e.endpointer.Write(pcm, func() { e.turn = e.inbox.Begin() }, func(sound media.Clip) {
		e.turn.Stop()
		select {
		case e.queue <- utterance{e.turn, sound}:
		default:
			e.turn.Fail(errBacklog)
		}
	})
}

// Close abandons what has not been transcribed.
func (e *UtteranceEars) Close() {
	e.cancel()
	e.working.Wait()
}
