package realtimeapi

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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

// utterance is what is known of one of the learner's.
type utterance struct {
	voiceproviders.Heard // as the provider words it
	// before is the utterance that its transcript may begin with.
	before *utterance
	told   string
}

// transcribed reports the learner's words. OpenAI sends them in pieces. xAI
// sends the whole so far, repeats itself, and uses "completed" for drafts too.
func (s *session) transcribed(e event) {
	u := s.utterance(e.ItemID)
	wasFinal := u.Final
	switch e.Type {
	case heardDelta:
		u.Text += e.Delta
	case heardUpdated:
		u.Text, u.Final = e.Transcript, wasFinal && e.Transcript == u.Text
	case heardCompleted:
		u.Text, u.Final = e.Transcript, e.Status != "in_progress" || wasFinal && e.Transcript == u.Text
		s.count(e.Usage)
	case heardFailed:
		u.Final = true
		s.log.Warn("an utterance could not be transcribed", "error", s.provider.reported(e.Error))
	}
	text := u.Text
	if u.before != nil {
		text = withoutOpening(text, u.before.Text)
	}
	if text = strings.TrimSpace(text); text != u.told || text != "" && u.Final != wasFinal {
		u.told = text
		s.tell(voiceproviders.Heard{ID: u.ID, Text: text, Final: u.Final})
	}
}

// utterance finds or starts an utterance. Transcripts can lag behind later turns,
// so a few are kept.
func (s *session) utterance(id string) *utterance {
	const remembered = 16
	if i := slices.IndexFunc(s.heard, func(u *utterance) bool { return u.ID == id }); i >= 0 {
		return s.heard[i]
	}
	u := &utterance{Heard: voiceproviders.Heard{ID: id}, before: s.runningOn}
	if s.provider.dialect.RunsOn {
		s.runningOn = u
	}
	if len(s.heard) == remembered {
		s.heard = s.heard[1:]
		s.heard[0].before = nil // or all of them would be kept
	}
	s.heard = append(s.heard, u)
	return u
}

// withoutOpening removes the words of opening from the start of text, however
// they are punctuated there.
func withoutOpening(text, opening string) string {
	rest := text
	for _, want := range letters(opening) {
		rest = strings.TrimLeftFunc(rest, unspoken)
		got, size := utf8.DecodeRuneInString(rest)
		if unicode.ToLower(got) != want {
			return text
		}
		rest = rest[size:]
	}
	if next, _ := utf8.DecodeRuneInString(rest); rest == text || rest != "" && !unspoken(next) {
		return text // no opening, or it ends inside a word
	}
	// What ends the opening goes with it. What follows the space, such as "¿", stays.
	return strings.TrimLeftFunc(rest, unicode.IsPunct)
}
