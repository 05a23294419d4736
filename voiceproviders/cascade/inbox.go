package cascade

import (
	"errors"
	"strconv"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// ErrUnclear, given to Turn.Fail, means speech that could not be made out.
var ErrUnclear = errors.New("the speech was not understood")

// NotUnderstood is the answer to ErrUnclear. The model is neither asked nor told.
const NotUnderstood = "Sorry, I did not understand that."

// Inbox is how the halves reach their session. Its methods and a Turn's may be
// called from any goroutine, SendAudio's included, and take effect in order.
type Inbox struct{ s *session }

// Begin reports that the learner started to speak, which cuts the active reply.
// Nothing is answered unasked until the latest turn has had End or Fail.
func (in Inbox) Begin() *Turn {
	s := in.s
	turn := &Turn{s: s, id: "turn-" + strconv.FormatInt(s.serial.Add(1), 10)}
	s.post(func() {
		s.withFloor(func() {
			s.mu.Lock()
			s.turn = turn
			s.bargeIn()
			s.mu.Unlock()
			s.listener.Event(voiceproviders.SpeechStarted{})
		})
	})
	return turn
}

// Lost ends the session with Closed.
func (in Inbox) Lost(err error) { in.s.post(func() { in.s.end(err) }) }

// Turn is one utterance of the learner's. Calls after End or Fail are ignored.
type Turn struct {
	s  *session
	id string

	// Owned by the session's hearing goroutine.
	shown, stopped, ended bool
}

// Update reports the whole of the utterance so far.
func (t *Turn) Update(text string) { t.post(func() { t.show(text, false) }) }

// Stop reports that the sound has ended, ahead of the transcript. It is optional.
func (t *Turn) Stop() { t.post(t.stop) }

// End gives the final transcript, which is empty if the sound was only noise.
func (t *Turn) End(text string) { t.post(func() { t.finish(text, nil) }) }

// Fail ends a turn that has no transcript. Errors other than ErrUnclear count as
// they do from Voice.Speak.
func (t *Turn) Fail(err error) { t.post(func() { t.finish("", err) }) }

func (t *Turn) post(step func()) {
	t.s.post(func() {
		if !t.ended {
			step()
		}
	})
}

func (t *Turn) show(text string, final bool) {
	if text = strings.TrimSpace(text); text != "" || t.shown {
		t.shown = true
		t.s.emit(voiceproviders.Heard{ID: t.id, Text: text, Final: final})
	}
}

func (t *Turn) stop() {
	if !t.stopped {
		t.stopped = true
		t.s.emit(voiceproviders.SpeechStopped{})
	}
}

func (t *Turn) finish(text string, err error) {
	s, unclear := t.s, errors.Is(err, ErrUnclear)
	t.ended = true
	t.stop()
	t.show(text, true)
	if err != nil && !unclear {
		s.trouble(err)
	}
	s.update(func() {
		if s.turn == t {
			s.turn = nil
		}
		s.unclear = s.unclear || unclear
		if text = strings.TrimSpace(text); text != "" {
			s.history.hold(llm.Message{Role: llm.RoleUser, Text: text})
			s.unanswered = true
		}
		s.due = s.unanswered && !s.history.waiting()
	})
}
