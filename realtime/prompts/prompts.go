// Package prompts holds the sentences that the server speaks while a card
// waits: in the assistant's own voice where its provider can render them, and
// otherwise from recordings in the binary.
package prompts

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	renderTimeout = 30 * time.Second
	firstBackoff  = 10 * time.Second
	lastBackoff   = 10 * time.Minute
)

// Kind names a prompt.
type Kind int

// The prompts.
const (
	Request  Kind = iota // when a card appears
	Reminder             // while it waits
	Question             // for both, when the card is a form or a secure prompt
	kinds
)

// Wording is what the prompts say. An empty field means the language's default.
type Wording struct{ Request, Reminder string }

// Set is one assistant's prompts on one provider. Its calls share it.
type Set struct {
	renderer  voiceproviders.Renderer // nil if the provider is not one
	texts     [kinds]string
	languages [kinds]string
	log       *slog.Logger

	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	rendering sync.WaitGroup

	mu       sync.Mutex
	clips    [kinds]media.Clip
	rendered Kind // those before it are settled
	busy     bool
	backoff  time.Duration
	retryAt  time.Time
}

// New does no I/O: see Warm.
func New(provider voiceproviders.Provider, language string, custom Wording, log *slog.Logger) *Set {
	spoken, texts, clips := builtIn(language)
	s := &Set{log: cmp.Or(log, slog.Default()), texts: texts, languages: [kinds]string{spoken, spoken, spoken}, clips: clips}
	for kind, text := range [kinds]string{custom.Request, custom.Reminder} {
		if text != "" {
			s.texts[kind], s.languages[kind] = text, language
		}
	}
	s.renderer, _ = provider.(voiceproviders.Renderer)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Text is the prompt's wording.
func (s *Set) Text(kind Kind) string { return s.texts[kind] }

// Language is that of the prompt's wording.
func (s *Set) Language(kind Kind) string { return s.languages[kind] }

// Clip never waits. Until the prompt has been rendered it is the recording, which
// has the default wording. The caller must not modify it.
func (s *Set) Clip(kind Kind) media.Clip {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clips[kind]
}

// Warm starts to render the prompts, unless that is done, is under way, or failed
// too recently.
func (s *Set) Warm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.renderer == nil || s.rendered == kinds || s.busy || s.ctx.Err() != nil || time.Now().Before(s.retryAt) {
		return
	}
	s.busy = true
	from := s.rendered
	s.rendering.Go(func() {
		err := s.render(from)
		if err != nil && s.ctx.Err() == nil {
			s.log.Warn("could not render the approval prompts in the assistant's voice; recordings play instead", "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy = false
		s.backoff = min(max(2*s.backoff, firstBackoff), lastBackoff)
		s.retryAt = time.Now().Add(s.backoff)
	})
}

// render goes one prompt at a time, because providers limit concurrent requests.
func (s *Set) render(from Kind) error {
	for kind := from; kind < kinds; kind++ {
		ctx, cancel := context.WithTimeout(s.ctx, renderTimeout)
		clip, err := s.renderer.Render(ctx, s.texts[kind], s.languages[kind])
		cancel()
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			clip = s.Clip(kind) // asking again would not help
		case err != nil:
			return err
		case len(clip.PCM) == 0:
			return errors.New("the provider sent no sound")
		}
		s.mu.Lock()
		s.clips[kind], s.rendered = clip, kind+1
		s.mu.Unlock()
	}
	return nil
}

// Close stops any rendering and waits for it. Text and Clip still work.
func (s *Set) Close() {
	s.mu.Lock()
	s.cancel() // under the lock, so that no Warm is about to start
	s.mu.Unlock()
	s.rendering.Wait()
}
