package workspaces

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/voiceproviders"
)

type closingProvider struct {
	voiceproviders.Provider
	closes atomic.Int32
}

func (p *closingProvider) Close() error {
	p.closes.Add(1)
	return nil
}

func TestReplacedProviderClosesAfterItsLastConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := &closingProvider{}
		s := &Service{options: Options{Voice: func(config.Config, config.Voice) (voiceproviders.Provider, error) { return provider, nil }}}
		s.ctx, s.cancel = context.WithCancel(t.Context())
		wantCloses := func(want int32) {
			t.Helper()
			time.Sleep(time.Hour)
			if got := provider.closes.Load(); got != want {
				t.Fatalf("closed %d times, want %d", got, want)
			}
		}
		form := AssistantForm{Language: "en", Voices: []AssistantVoice{{}}}
		old, next := &assistant{form: form}, &assistant{form: form}
		s.build(old)
		s.build(next)
		old.retire()
		time.Sleep(time.Second)
		release := old.live.Hold() // handed out just before it was replaced
		wantCloses(0)
		release()
		wantCloses(1)
		s.Close()
		wantCloses(2)
	})
}
