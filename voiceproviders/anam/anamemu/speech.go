package anamemu

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/media"
)

const (
	rate         = 24000
	frameSamples = rate / int(time.Second/media.FrameTime)
	// streamLife is how long a stream lasts without text.
	streamLife = 15 * time.Second
	// inFlight is how long after an interruption a chunk may have been on its way.
	inFlight = time.Second
)

var words = regexp.MustCompile(`\s*\S+`)

// speech is what the avatar has to say. Session.mu guards it, and all the
// methods here but talk and sayUnasked need that lock.
type speech struct {
	streams  map[string]*stream // those that are over too, since an id is used once
	open     []*stream          // not yet spoken to their end
	queue    []piece
	frame    [frameSamples]int16
	begun    chan struct{} // for Quirks.Instant
	sequence int           // of the next passthrough chunk
}

type stream struct {
	id, message   string
	reports       int
	fedAt         time.Time
	closed        string // how, if it takes no more text
	interruptedAt time.Time
}

// piece is a word and its sound, or the end of a stream.
type piece struct {
	stream *stream
	text   string
	pcm    []int16
	end    bool
}

func (s *Session) sayUnasked(text string) { _ = s.talk(uuid.NewString(), text, true, true) }

func (s *Session) talk(id, text string, start, end bool) error {
	var pcm []int16
	spoken := words.FindAllString(text, -1)
	if len(spoken) > 0 {
		pcm = s.server.script.Voice(text, rate)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.speech.streams[id]
	switch {
	case s.ready.IsZero():
		return errors.New("talkstream before sessionready")
	case id == "":
		return errors.New("talkstream with no correlationId")
	case st == nil && !start:
		return errors.New("a first chunk without startOfSpeech")
	case st == nil:
		st = &stream{id: id, message: uuid.NewString(), fedAt: time.Now()}
		s.speech.streams[id], s.speech.open = st, append(s.speech.open, st)
	case !start && time.Since(st.interruptedAt) < inFlight:
		return nil
	case st.closed != "":
		return fmt.Errorf("a chunk on a stream that has %s", st.closed)
	case start:
		return errors.New("startOfSpeech on a later chunk")
	}
	if s.activeAt = time.Now(); text != "" {
		st.fedAt, s.record.Said = time.Now(), append(s.record.Said, text)
	}
	for i, word := range spoken {
		s.enqueue(piece{stream: st, text: word, pcm: pcm[len(pcm)*i/len(spoken) : len(pcm)*(i+1)/len(spoken)]})
	}
	if end {
		st.closed = "ended"
		s.enqueue(piece{stream: st, end: true})
	}
	return nil
}

func (s *Session) enqueue(p piece) {
	if s.quirks.Mute {
		return
	}
	if s.quirks.EarlyText {
		s.reportSpeech(p, false)
	}
	if s.quirks.Instant && len(s.speech.queue) == 0 && len(s.speech.begun) == 0 {
		s.speech.begun <- struct{}{}
	}
	s.speech.queue = append(s.speech.queue, p)
}

func (s *Session) reportSpeech(p piece, interrupted bool) {
	if !s.quirks.NoText {
		s.report("speechText", object{
			"message_id": p.stream.message, "content_index": p.stream.reports, "content": p.text, "role": "persona",
			"end_of_speech": p.end, "interrupted": interrupted, "user_action_correlation_id": p.stream.id,
		})
		p.stream.reports++
	}
}

// nextSound returns one frame, which is valid until the next call, or nil for silence.
func (s *Session) nextSound() []int16 {
	sp, filled := &s.speech, 0
	for len(sp.queue) > 0 && filled < frameSamples {
		p := &sp.queue[0]
		if (p.text != "" || p.end) && !s.quirks.EarlyText {
			s.reportSpeech(*p, false)
		}
		if p.end {
			sp.open = slices.DeleteFunc(sp.open, func(st *stream) bool { return st == p.stream })
		}
		n := copy(sp.frame[filled:], p.pcm)
		if filled, p.text, p.pcm = filled+n, "", p.pcm[n:]; len(p.pcm) == 0 {
			sp.queue = sp.queue[1:]
		}
	}
	if filled == 0 {
		return nil
	}
	s.activeAt = time.Now()
	clear(sp.frame[filled:])
	return sp.frame[:]
}

func (s *Session) interrupt() {
	for _, st := range s.speech.open {
		if st.closed == "" {
			st.closed, st.interruptedAt = "been interrupted", time.Now()
		}
		s.signal("talkinputstreaminterrupted", object{"correlationId": st.id})
		s.reportSpeech(piece{stream: st, end: true}, true)
	}
	s.speech.open, s.speech.queue = nil, nil
}

func (s *Session) expireStreams(now time.Time) {
	for _, st := range s.speech.open {
		if st.closed == "" && now.Sub(st.fedAt) >= streamLife {
			st.closed = "timed out"
			s.enqueue(piece{stream: st, end: true})
			s.signal("warning", "Talk stream timed out in session "+s.ID)
		}
	}
}

// passThrough takes sound that the client made itself.
func (s *Session) passThrough(chunk exact, end bool) error {
	if end {
		s.speech.sequence = 0
		return nil
	}
	pcm, err := media.AppendSamples(nil, field[[]byte](chunk, "audioData"))
	clip := media.Clip{Rate: field[int](chunk, "sampleRate"), PCM: pcm}
	switch {
	case err != nil:
		return fmt.Errorf("agentaudioinput: %w", err)
	case field[string](chunk, "encoding") != "pcm_s16le" || clip.Rate < 8000 || clip.Rate > 48000:
		return errors.New("agentaudioinput in another encoding")
	case field[int](chunk, "sequenceNumber") != s.speech.sequence:
		return errors.New("agentaudioinput with a sequence gap")
	}
	s.speech.sequence++
	s.speech.queue = append(s.speech.queue, piece{pcm: clip.Resampled(rate).PCM})
	return nil
}
