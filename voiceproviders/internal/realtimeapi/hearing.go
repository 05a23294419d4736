package realtimeapi

import (
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/voiceproviders"
)

func (s *session) speechStarted() {
	s.turn.learnerSpeaks, s.turn.learnerWaits = true, true
	s.expectEnd() // the provider stops its reply by itself
	s.tell(voiceproviders.SpeechStarted{})
}

func (s *session) speechStopped() {
	s.turn.learnerSpeaks = false
	s.tell(voiceproviders.SpeechStopped{})
}

// transcribed reports the learner's words. OpenAI sends them in pieces. xAI
// sends the whole so far, repeats itself, and uses "completed" for drafts too.
func (s *session) transcribed(e event) {
	last := s.utterance(e.ItemID)
	next := *last
	switch e.Type {
	case heardDelta:
		next.Text += e.Delta
	case heardUpdated:
		next.Text, next.Final = e.Transcript, last.Final && e.Transcript == last.Text
	case heardCompleted:
		next.Text, next.Final = e.Transcript, e.Status != "in_progress" || last.Final && e.Transcript == last.Text
		s.count(e.Usage)
	case heardFailed:
		next.Final = true
		s.log.Warn("an utterance could not be transcribed", "error", s.provider.reported(e.Error))
	}
	news := voiceproviders.Heard{ID: next.ID, Text: strings.TrimSpace(next.Text), Final: next.Final}
	if before := strings.TrimSpace(last.Text); news.Text != before || before != "" && next.Final != last.Final {
		s.tell(news)
	}
	*last = next
}

// utterance returns what is known of an utterance. Transcripts can lag behind
// later turns, so a few are kept.
func (s *session) utterance(id string) *voiceproviders.Heard {
	const remembered = 16
	if i := slices.IndexFunc(s.heard, func(h voiceproviders.Heard) bool { return h.ID == id }); i >= 0 {
		return &s.heard[i]
	}
	s.heard = append(s.heard[max(0, len(s.heard)+1-remembered):], voiceproviders.Heard{ID: id})
	return &s.heard[len(s.heard)-1]
}
