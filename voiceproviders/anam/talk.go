package anam

import (
	"time"
	"unicode"
)

const (
	// speechWait is how long the avatar may take to begin, once it has all the text.
	speechWait = 10 * time.Second
	// Speech is over after shortQuiet if the engine's own end signal fits the sound.
	// If not, it takes longQuiet, more than a pause between sentences, and textWait
	// after the last text, more than speech takes to start again.
	shortQuiet = 240 * time.Millisecond
	longQuiet  = 1200 * time.Millisecond
	textWait   = 3 * time.Second
	// signalLead is how far ahead of the last sound an end signal still fits it.
	signalLead = 500 * time.Millisecond

	// How long a letter takes to say.
	fastestLetter = time.Second / 30
	usualLetter   = time.Second / 13
	slowestLetter = time.Second / 2
)

type talkState int

const (
	talkGoing talkState = iota
	talkOver
	talkCut  // by the learner
	talkMute // the avatar never began
)

// talk follows one stream of text through the avatar's mouth. Anam gives neither
// word times nor the end of playback, and its reports may run ahead of the sound,
// so they are checked against the sound itself.
type talk struct {
	id    string
	began time.Time

	// Owned by the speaking goroutine.
	text     string
	letters  int // in text
	fedAt    time.Time
	ended    bool // the stream's end has been sent
	orphaned bool // its socket is gone
	soundAt  time.Time
	// The start of text that has been reported as said.
	saidBytes, saidLetters int

	// Guarded by voice.mu.
	staleMessage string // reports on the speech before may still come
	echoed       int    // letters
	signalledAt  time.Time
	cut          bool
}

func (t *talk) add(text string, end bool) {
	if t.ended = end; text != "" {
		t.text, t.letters, t.fedAt = t.text+text, t.letters+countLetters(text), time.Now()
	}
}

func (t *talk) echo(text speechText) {
	switch {
	case text.ID != "" && text.ID == t.staleMessage:
	case text.Interrupted:
		t.cut = t.cut || t.echoed > 0 // or else it is about speech that was cut before it began
	default:
		if t.echoed += countLetters(text.Content); text.End {
			t.signalledAt = time.Now()
		}
	}
}

// lost reports that the stream went down with its socket, unspoken.
func (t *talk) lost() bool { return t.orphaned && t.soundAt.IsZero() }

// advance returns the state of the speech, and the text said since the last call.
func (t *talk) advance(now, lastSpeech time.Time) (talkState, string) {
	var spoken time.Duration
	if lastSpeech.After(t.began) {
		if t.soundAt.IsZero() {
			t.soundAt = lastSpeech
		}
		spoken = lastSpeech.Sub(t.soundAt)
	}
	state, reached := t.state(now, lastSpeech, spoken), 0
	switch {
	case state == talkOver && !t.lost():
		rest := t.text[t.saidBytes:]
		t.saidBytes = len(t.text)
		return state, rest
	case t.soundAt.IsZero():
	case t.echoed > 0:
		reached = min(t.echoed, 1+int(spoken/fastestLetter))
	default:
		reached = 1 + int(spoken/usualLetter)
	}
	return state, t.say(reached)
}

func (t *talk) state(now, lastSpeech time.Time, spoken time.Duration) talkState {
	quiet, waited, signalled := now.Sub(lastSpeech), now.Sub(t.fedAt), !t.signalledAt.IsZero()
	shortest, longest := time.Duration(t.letters)*fastestLetter, time.Duration(t.letters)*slowestLetter
	switch {
	case t.cut:
		return talkCut
	case !t.ended && !t.orphaned:
		return talkGoing
	case t.soundAt.IsZero():
		// With a signal but no sound, the engine found nothing that it could say.
		if signalled && now.Sub(t.signalledAt) >= textWait || t.orphaned && waited >= textWait {
			return talkOver
		} else if waited >= speechWait {
			return talkMute
		}
	case signalled && lastSpeech.Sub(t.signalledAt) <= signalLead && spoken >= shortest && quiet >= shortQuiet,
		quiet >= longQuiet && (waited >= textWait || signalled && lastSpeech.After(t.fedAt)),
		waited >= speechWait+longest: // what goes on is not this speech
		return talkOver
	}
	return talkGoing
}

// say returns the words not yet reported that begin within the first letters.
func (t *talk) say(letters int) string {
	rest, inWord := t.text[t.saidBytes:], false
	for i, r := range rest {
		// These scripts are written without spaces, so each letter stands alone.
		alone := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if t.saidLetters >= letters && (!inWord || alone || unicode.IsSpace(r)) {
			rest = rest[:i]
			break
		}
		if inWord = !unicode.IsSpace(r); isLetter(r) {
			t.saidLetters++
		}
	}
	t.saidBytes += len(rest)
	return rest
}

// isLetter leaves out spacing and punctuation, which the engine's reports may change.
func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func countLetters(text string) (n int) {
	for _, r := range text {
		if isLetter(r) {
			n++
		}
	}
	return n
}
