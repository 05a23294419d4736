package anam

import (
	"cmp"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

const (
	// Anam says nothing more about sound that proves to be no speech. It ends a
	// turn at most 5 s after the sound does, so by transcriptWait there is none.
	transcriptWait = 6 * time.Second
	longestSpeech  = time.Minute
)

// hearing turns the engine's voice detection and transcripts into turns. One
// transcript may cover several stretches of speech, or come with none.
type hearing struct {
	inbox cascade.Inbox

	turn     *cascade.Turn // nil between turns
	text     string
	stopped  bool // the sound has ended at least once
	resumed  bool // and is now going on again
	deadline time.Time
	last     speechText // the transcript that ended the last turn
}

func (h *hearing) take(report any) {
	switch r := report.(type) {
	case speechStarted:
		h.begin()
		h.resumed, h.deadline = h.stopped, time.Now().Add(longestSpeech)
	case speechEnded:
		if h.turn != nil {
			h.turn.Stop()
			h.stopped, h.resumed, h.deadline = true, false, time.Now().Add(transcriptWait)
		}
	case speechText:
		if repeat := h.turn == nil && r.ID != "" && r == h.last; r.Role == "user" && !repeat {
			h.transcribed(r)
		}
	}
}

func (h *hearing) begin() {
	if h.turn == nil {
		h.turn, h.deadline = h.inbox.Begin(), time.Time{}
	}
}

func (h *hearing) transcribed(r speechText) {
	if h.turn == nil && r.Content == "" {
		return
	}
	h.begin()
	if h.text = cmp.Or(r.Content, h.text); !r.End {
		h.turn.Update(h.text)
		if soonest := time.Now().Add(transcriptWait); h.deadline.Before(soonest) {
			h.deadline = soonest
		}
		return
	}
	var next *cascade.Turn
	if h.resumed {
		next = h.inbox.Begin() // first, so that the model does not answer a learner who is still talking
	}
	h.turn.End(h.text)
	*h = hearing{inbox: h.inbox, turn: next, deadline: h.deadline, last: r}
}

func (h *hearing) expire() {
	if h.turn != nil && time.Now().After(h.deadline) {
		h.turn.End(h.text)
		*h = hearing{inbox: h.inbox}
	}
}
