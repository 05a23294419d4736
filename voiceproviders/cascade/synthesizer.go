package cascade

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/media"
)

// Synthesizer is a Voice that takes whole pieces of text and tells no word
// times. It passes the sound to audio, always at the same rate, as it is made.
type Synthesizer func(ctx context.Context, text string, audio func(rate int, pcm []int16)) error

// Speak implements Voice. A clause's time is shared among its words by their
// length, so that a reply can be cut near the word that was playing.
func (synthesize Synthesizer) Speak(ctx context.Context, clauses <-chan string, out Output) error {
	var start, end time.Duration
	for clause := range clauses {
		err := synthesize(ctx, strings.TrimSpace(clause), func(rate int, pcm []int16) {
			end += media.Duration(len(pcm), rate)
			out.Audio(rate, pcm)
		})
		if err != nil {
			return err
		}
		for from := 0; from < len(clause); {
			to := len(clause)
			if space := strings.IndexByte(clause[from+1:], ' '); space >= 0 {
				to = from + 1 + space
			}
			out.Said(clause[from:to], start+(end-start)*time.Duration(to)/time.Duration(len(clause)))
			from = to
		}
		start = end
	}
	return nil
}

// Render has a voice say text outside any session.
func Render(ctx context.Context, voice Voice, text string) (media.Clip, error) {
	clauses := make(chan string, 1)
	clauses <- text
	close(clauses)
	var out recording
	if err := voice.Speak(ctx, clauses, &out); err != nil {
		return media.Clip{}, err
	}
	if len(out.PCM) == 0 {
		return media.Clip{}, errors.New("the voice made no sound")
	}
	return media.Clip(out), nil
}

type recording media.Clip

func (r *recording) Audio(rate int, pcm []int16) { r.Rate, r.PCM = rate, append(r.PCM, pcm...) }
func (r *recording) Said(string, time.Duration)  {}
