package realtimeapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// renderTime bounds both the wait for a sentence and its length.
const renderTime = time.Minute

// Render implements voiceproviders.Renderer: the sentence is the greeting of a
// conversation of its own.
func (p *Provider) Render(ctx context.Context, text, language string) (media.Clip, error) {
	if strings.TrimSpace(text) == "" {
		return media.Clip{}, errors.New("there is no text to speak")
	}
	ctx, cancel := context.WithTimeout(ctx, renderTime)
	defer cancel()
	take := &recording{provider: p, ended: make(chan error, 1)}
	session, err := p.open(ctx, voiceproviders.Setup{Language: language, Greeting: text}, take, false)
	if err != nil {
		return media.Clip{}, err
	}
	select {
	case err = <-take.ended:
	case <-ctx.Done():
		err = p.stopped(ctx)
	}
	session.Close()
	switch {
	case err != nil:
		return media.Clip{}, err
	case len(take.clip.PCM) == 0:
		return media.Clip{}, p.failure(upstream.Broken, "it sent no sound")
	case p.dialect.Paraphrases && letters(take.text.String()) != letters(text):
		return media.Clip{}, p.failure(upstream.Broken, fmt.Sprintf("it said %q in place of %q", take.text.String(), text))
	}
	return take.clip, nil
}

// letters is text without what cannot be heard: case, spaces and punctuation.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unspoken(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

func unspoken(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }

// recording listens to one reply.
type recording struct {
	provider *Provider
	clip     media.Clip
	text     strings.Builder
	ended    chan error // takes the first outcome
}

func (r *recording) Audio(_ string, rate int, pcm []int16) {
	if media.Duration(len(r.clip.PCM)+len(pcm), rate) > renderTime {
		r.end(r.provider.failure(upstream.Broken, "the sentence lasted over a minute"))
		return
	}
	r.clip.Rate, r.clip.PCM = rate, append(r.clip.PCM, pcm...)
}

func (r *recording) Event(event voiceproviders.Event) {
	switch e := event.(type) {
	case voiceproviders.ReplyText:
		r.text.WriteString(e.Text)
	case voiceproviders.ReplyEnded:
		r.end(nil)
	case voiceproviders.Failed:
		r.end(e.Err)
	case voiceproviders.Closed:
		r.end(e.Err)
	}
}

func (r *recording) end(err error) {
	select {
	case r.ended <- err:
	default:
	}
}
