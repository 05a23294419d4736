package emulator

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
)

// WordTime is how long the default voice takes over a word.
const WordTime = 250 * time.Millisecond

// Script is what an emulated service hears, thinks and says.
type Script struct {
	// Model stands for the vendor's own model. It is given the conversation as the
	// vendor would hold it: results, truncations and replayed history included.
	// Emulators of services that have no model ignore it.
	Model llm.Model
	// Hear transcribes one utterance.
	Hear func(utterance media.Clip) string
	// Speak voices a reply. Nil means a 440 Hz tone of WordTime a word.
	Speak func(text string, rate int) []int16
	// Tap, if set, sees all sound that the service receives, silence included.
	Tap func(pcm []int16, rate int)
	// Deaf turns off turn detection, so that speech can flow both ways at once.
	Deaf bool
	// Pace, if set, sends speech in real time in pieces this long. Otherwise it
	// comes at once in uneven bursts.
	Pace time.Duration
}

// Voice returns the sound of text.
func (s Script) Voice(text string, rate int) []int16 {
	if s.Speak != nil {
		return s.Speak(text, rate)
	}
	pcm := make([]int16, media.Samples(time.Duration(len(strings.Fields(text)))*WordTime, rate))
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(2*math.Pi*440*float64(i)/float64(rate)))
	}
	return pcm
}

// Stream passes pcm to send piece by piece, until it ends or ctx does.
func (s Script) Stream(ctx context.Context, pcm []int16, rate int, send func(piece []int16) error) error {
	bursts := []time.Duration{89 * time.Millisecond, 856 * time.Millisecond, 333 * time.Millisecond}
	start := time.Now()
	for i := 0; len(pcm) > 0; i++ {
		length := bursts[i%len(bursts)]
		if s.Pace > 0 {
			length = s.Pace
			select {
			case <-time.After(time.Until(start.Add(time.Duration(i) * s.Pace))):
			case <-ctx.Done():
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		n := min(media.Samples(length, rate), len(pcm))
		if err := send(pcm[:n]); err != nil {
			return err
		}
		pcm = pcm[n:]
	}
	return nil
}

// Ear finds the turns in one connection's incoming sound.
type Ear struct {
	script Script
	rate   int
	turns  *media.Endpointer
}

// NewEar listens to sound at rate.
func (s Script) NewEar(rate int) *Ear {
	return &Ear{script: s, rate: rate, turns: media.NewEndpointer(rate)}
}

// Listen takes the next sound. It calls started when speech begins, and ended
// with the transcript once enough silence has followed.
func (e *Ear) Listen(pcm []int16, started func(), ended func(transcript string)) {
	if e.script.Tap != nil {
		e.script.Tap(pcm, e.rate)
	}
	if !e.script.Deaf {
		e.turns.Write(pcm, started, func(utterance media.Clip) { ended(e.script.Hear(utterance)) })
	}
}
