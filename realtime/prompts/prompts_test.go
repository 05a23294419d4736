package prompts_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

var kinds = []prompts.Kind{prompts.Request, prompts.Reminder, prompts.Question}

func recorded(language string) *prompts.Set {
	return prompts.New(cascade.Text(), language, prompts.Wording{}, nil)
}

func TestEnglishRecordingsSayTheirWording(t *testing.T) {
	set := recorded("en")
	for _, kind := range kinds {
		got, err := offline.Recognize(t.Context(), set.Clip(kind), set.Text(prompts.Request), set.Text(prompts.Reminder), set.Text(prompts.Question))
		if err != nil || got != set.Text(kind) {
			t.Errorf("heard %q (%v), want %q", got, err, set.Text(kind))
		}
	}
}

func TestEachLanguageHasItsOwnShortAudibleRecordings(t *testing.T) {
	seen := map[string]bool{}
	for _, language := range []string{"en", "es", "fr", "de", "pt", "ar"} {
		set := recorded(language)
		for _, kind := range kinds {
			clip, text := set.Clip(kind), set.Text(kind)
			if d := clip.Duration(); d < 1500*time.Millisecond || d > 4*time.Second || media.Level(clip.PCM) < 1000 || seen[text] {
				t.Errorf("%s %q: %v at level %.0f", language, text, d, media.Level(clip.PCM))
			}
			seen[text] = true
		}
	}
	for tag, base := range map[string]string{"es-MX": "es", "PT_br": "pt", "ja": "en", "": "en", "../x": "en"} {
		if !slices.Equal(recorded(tag).Clip(prompts.Reminder).PCM, recorded(base).Clip(prompts.Reminder).PCM) {
			t.Errorf("%q does not play the %s recording", tag, base)
		}
	}
}

// renderer takes a second over each sentence, and makes a sample of each byte.
type renderer struct {
	voiceproviders.Provider
	asked []string
	err   error
}

func (r *renderer) Render(ctx context.Context, text, language string) (media.Clip, error) {
	r.asked = append(r.asked, language+" "+text)
	select {
	case <-time.After(time.Second):
		return media.Clip{Rate: 24000, PCM: make([]int16, len(text))}, r.err
	case <-ctx.Done():
		return media.Clip{}, ctx.Err()
	}
}

func warm(set *prompts.Set, wait time.Duration) {
	set.Warm()
	time.Sleep(wait)
	synctest.Wait()
}

func TestRendersOnceInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		voice := &renderer{}
		set := prompts.New(voice, "ja", prompts.Wording{Request: "承認してください"}, nil)
		defer set.Close()
		set.Warm()
		if warm(set, 0); set.Clip(prompts.Request).Rate != 16000 {
			t.Error("the recording does not stand in while rendering")
		}
		warm(set, time.Hour)
		warm(set, time.Hour)
		if want := []string{"ja 承認してください", "en " + set.Text(prompts.Reminder), "en " + set.Text(prompts.Question)}; !slices.Equal(voice.asked, want) {
			t.Errorf("rendered %q, want %q", voice.asked, want)
		}
		for _, kind := range kinds {
			if len(set.Clip(kind).PCM) != len(set.Text(kind)) {
				t.Errorf("prompt %d is not the rendered one", kind)
			}
		}
	})
}

func TestAFailureIsLoggedAndRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		voice := &renderer{err: errors.New("no credit")}
		set := prompts.New(voice, "en", prompts.Wording{}, slog.New(slog.NewTextHandler(&log, nil)))
		defer set.Close()
		for range 30 {
			warm(set, 2*time.Second) // tries at 0, 12 and 34 s
		}
		if len(voice.asked) != 3 || !strings.Contains(log.String(), "no credit") || set.Clip(prompts.Request).Rate != 16000 {
			t.Errorf("%d tries in a minute; log: %s", len(voice.asked), &log)
		}
		voice.err = nil
		time.Sleep(time.Minute)
		if warm(set, time.Minute); set.Clip(prompts.Reminder).Rate != 24000 {
			t.Error("it did not recover")
		}
	})
}

func TestAnUnsupportedLanguageIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		voice := &renderer{err: errors.ErrUnsupported}
		set := prompts.New(voice, "es", prompts.Wording{}, nil)
		defer set.Close()
		warm(set, time.Hour)
		if warm(set, time.Hour); len(voice.asked) != len(kinds) || set.Clip(prompts.Request).Rate != 16000 {
			t.Errorf("asked for %q", voice.asked)
		}
	})
}

func TestCloseStopsRendering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		voice, start := &renderer{}, time.Now()
		set := prompts.New(voice, "en", prompts.Wording{}, nil)
		set.Warm()
		set.Close()
		waited := time.Since(start)
		time.Sleep(time.Hour)
		if warm(set, time.Hour); waited > 0 || len(voice.asked) != 1 {
			t.Errorf("waited %v, asked for %q", waited, voice.asked)
		}
	})
}

func TestAssistantsShareTheirLanguagesRecordings(t *testing.T) {
	one, other := prompts.New(nil, "fr", prompts.Wording{}, nil), prompts.New(nil, "fr-CA", prompts.Wording{}, nil)
	defer one.Close()
	defer other.Close()
	if &one.Clip(prompts.Request).PCM[0] != &other.Clip(prompts.Request).PCM[0] {
		t.Error("each has a copy of its own")
	}
}
