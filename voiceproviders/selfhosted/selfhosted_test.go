package selfhosted_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted/selfhostedemu"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

type rig = livetest.Rig[*selfhostedemu.Server]

func run(t *testing.T, script emulator.Script, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(livetest.New(t, script, selfhostedemu.New, selfhosted.New)) })
}

func TestF12_ASpokenTurnAtAnyServerRate(t *testing.T) {
	for _, rate := range []int{16000, 22050, 24000, 44100} {
		run(t, emulator.Script{}, func(r *rig) {
			r.Emu.Rate, r.Emu.Keyless, r.Emu.NoModelList, r.Config.APIKey = rate, true, true, ""
			r.Open(vp.Setup{Model: r.Model, Language: "nb-NO"})
			r.Model.Say("Well, the essay is.")
			r.Turn()
			reply := r.AwaitReply()
			pitch, length := voicetest.Pitch(reply.Sound), reply.Sound.Duration()
			if reply.Text != "Well, the essay is." || math.Abs(pitch-440) > 4 || (length-time.Second).Abs() > 10*time.Millisecond {
				t.Errorf("at %d Hz: %q, %.0f Hz, %v", rate, reply.Text, pitch, length)
			}
			r.WantContext("user: " + livetest.Spoken)
		})
	}
}

func TestNoiseDrawsNoReply(t *testing.T) {
	run(t, emulator.Script{Deaf: true}, func(r *rig) { // the server writes [BLANK_AUDIO]
		r.Open(vp.Setup{Model: r.Model})
		r.Turn()
		livetest.WantCount[vp.SpeechStopped](t, r.Recorder, 1)
		livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 0)
	})
}

func TestBargeInAbandonsTheRequest(t *testing.T) {
	run(t, emulator.Script{Pace: 100 * time.Millisecond}, func(r *rig) {
		r.Open(vp.Setup{Model: r.Model, Greeting: strings.Repeat("word ", 40)})
		r.Speak(time.Second)
		if r.WantReply(""); r.Emu.Connections() != 0 {
			t.Error("the server is still speaking")
		}
	})
}

// beside serves a second server, and returns its base URL.
func beside(r *rig, handler http.Handler) string {
	network, first := new(testkit.Network), r.Config.Dial
	address := network.Serve(r.T, handler)
	r.Config.Dial = func(ctx context.Context, kind, to string) (net.Conn, error) {
		if to == "second.test:80" {
			return network.Dial(ctx, kind, address)
		}
		return first(ctx, kind, to)
	}
	return "http://second.test/v1/"
}

func TestASeparateServerDoesNotGetTheKey(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		ears := selfhostedemu.New(emulator.Script{Hear: func(media.Clip) string { return "heard elsewhere" }})
		ears.Keyless = true
		r.Config.Model = "kokoro"
		r.Config.Options = map[string]string{"transcription_url": beside(r, ears), "transcription_model": "faster-whisper-small", "speed": "1.5"}
		r.Open(vp.Setup{Model: r.Model})
		r.Turn()
		r.AwaitReply()
		r.WantContext("heard elsewhere")
		if clip, err := r.Provider().(vp.Renderer).Render(r.T.Context(), "Please approve.", "en"); err != nil || clip.Duration().Round(10*time.Millisecond) != 2*emulator.WordTime {
			t.Errorf("Render: %v", err)
		}
	})
}

func TestFailures(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		closed := func(want upstream.Cause) {
			t.Helper()
			r.Turn()
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, want)
		}
		page := beside(r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }))
		for _, option := range []string{"transcription_url", "speech_url"} {
			r.Config.Options = map[string]string{option: page}
			r.Open(vp.Setup{Model: r.Model})
			closed(upstream.Malformed)
		}
		r.Config.Options, r.Config.Model = nil, "absent"
		r.Open(vp.Setup{Model: r.Model})
		closed(upstream.BadModel)

		r.Config.APIKey = "sk-wrong"
		err := r.TryOpen(vp.Setup{})
		if livetest.WantCause(t, err, upstream.BadKey); strings.Contains(err.Error(), "sk-wrong") {
			t.Errorf("the key is in %q", err)
		}
		r.Emu.SetDown(true)
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.Broken)
		r.Config.Dial = new(testkit.Network).Dial
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.Unreachable)
	})
}

func TestABusyServerSaysWhenToComeBack(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Config.URL = beside(r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
		if err, _ := errors.AsType[*upstream.Error](r.TryOpen(vp.Setup{})); err == nil || err.RetryAfter != 3*time.Second || !strings.HasSuffix(err.ForLog(), "HTTP 503") {
			t.Errorf("got %#v", err)
		}
	})
}

func TestBadConfiguration(t *testing.T) {
	const url = "http://speech.test/v1"
	for want, config := range map[string]vp.Config{
		"transcription_url": {Options: map[string]string{"speech_url": url}},
		"speech_url":        {URL: url, Options: map[string]string{"speech_url": "speech.test:8880"}},
		"speed":             {URL: url, Options: map[string]string{"speed": "fast"}},
		`"rate"`:            {URL: url, Options: map[string]string{"rate": "1"}},
	} {
		if _, err := selfhosted.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}
