package cascade

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// clauseBacklog is how far the model may write ahead of the voice.
const clauseBacklog = 64

// reply is the model's answer to a prompt, or else a fixed sentence.
type reply struct {
	s      *session
	id     string
	prompt []llm.Message
	fixed  string
	ctx    context.Context // ends when the reply is cut, or is over
	cancel context.CancelFunc

	said  strings.Builder // guarded by the floor
	begun chan struct{}   // closed at the first words

	trimmed, ended bool // guarded by s.mu
}

func (s *session) newReply(fixed string) *reply {
	r := &reply{s: s, id: "reply-" + strconv.FormatInt(s.serial.Add(1), 10), fixed: fixed, begun: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(s.ctx)
	return r
}

func (r *reply) run() {
	s := r.s
	s.emit(voiceproviders.ReplyStarted{Reply: r.id})
	speech := &speech{reply: r}
	calls, err := r.think(speech.write)
	speech.end()
	if len(calls) > 0 {
		// Tools need not wait for the words that lead up to them, but must not overtake them.
		speech.awaitStart()
	}
	for _, call := range calls {
		s.emit(voiceproviders.ToolCalled{Call: call})
	}
	speech.wait()
	if err != nil {
		s.emit(voiceproviders.Failed{Err: err})
	}
	s.withFloor(func() {
		s.mu.Lock()
		if !r.trimmed && (r.prompt == nil || err != nil || r.ctx.Err() != nil) {
			s.history.trim(r.id, r.said.String())
		}
		r.ended = true
		r.cancel()
		s.mu.Unlock()
		s.listener.Event(voiceproviders.ReplyEnded{Reply: r.id})
	})
}

// think writes the reply's text, and returns the calls that it opened. A reply
// that was cut first opens none.
func (r *reply) think(write func(string)) ([]llm.ToolCall, error) {
	s := r.s
	if r.prompt == nil {
		write(r.fixed)
		return nil, nil
	}
	request := llm.Request{Instructions: s.setup.Instructions, Messages: r.prompt, Tools: s.setup.Tools}
	answer, err := s.setup.Model.Stream(r.ctx, request, write)
	if answer.Usage != (llm.Usage{}) {
		s.emit(voiceproviders.Used{Usage: answer.Usage})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-r.ctx.Done():
		return nil, nil
	default:
	}
	if err != nil {
		return nil, err
	}
	calls := s.history.record(r.id, answer.Message)
	if len(calls) > 0 {
		s.due, s.asked = false, false // whatever came meanwhile is answered with the results
	}
	return calls, nil
}

// Audio implements Output.
func (r *reply) Audio(rate int, pcm []int16) {
	r.s.withFloor(func() {
		if r.ctx.Err() == nil && len(pcm) > 0 {
			r.s.listener.Audio(r.id, rate, pcm)
		}
	})
}

// Said implements Output.
func (r *reply) Said(text string, endsAt time.Duration) {
	r.s.withFloor(func() {
		if r.ctx.Err() != nil || text == "" {
			return
		}
		if r.said.Len() == 0 {
			close(r.begun)
		}
		r.said.WriteString(text)
		r.s.listener.Event(voiceproviders.ReplyText{Reply: r.id, Text: text, EndsAt: endsAt})
	})
}

// speech carries a reply's text to the voice, which is not started until there
// is a word to say. With no voice, the text goes straight to the transcript.
type speech struct {
	*reply
	splitter splitter
	clauses  chan string
	done     chan struct{} // closed when Speak has returned
}

func (sp *speech) write(text string) {
	if sp.s.halves.Voice == nil {
		sp.Said(text, 0)
		return
	}
	sp.splitter.write(text, sp.send)
}

func (sp *speech) send(clause string) {
	if sp.ctx.Err() != nil {
		return
	}
	if sp.clauses == nil {
		sp.clauses, sp.done = make(chan string, clauseBacklog), make(chan struct{})
		go sp.speak()
	}
	select {
	case sp.clauses <- clause:
	case <-sp.done:
	}
}

func (sp *speech) speak() {
	defer close(sp.done)
	s := sp.s
	switch err := s.halves.Voice.Speak(sp.ctx, sp.clauses, sp.reply); {
	case err == nil, sp.ctx.Err() != nil:
	case errors.Is(err, ErrInterrupted):
		sp.cancel()
		s.emit(voiceproviders.Interrupted{})
	default:
		sp.cancel()
		s.trouble(err)
	}
}

func (sp *speech) end() {
	sp.splitter.flush(sp.send)
	if sp.clauses != nil {
		close(sp.clauses)
	}
}

func (sp *speech) awaitStart() {
	if sp.done != nil {
		select {
		case <-sp.begun:
		case <-sp.done:
		}
	}
}

func (sp *speech) wait() {
	if sp.done != nil {
		<-sp.done
	}
}
