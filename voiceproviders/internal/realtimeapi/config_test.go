package realtimeapi_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

type options = map[string]string

func TestBadConfigurationIsNamed(t *testing.T) {
	with := func(o options) voiceproviders.Config { return voiceproviders.Config{APIKey: "key", Options: o} }
	for _, c := range []struct {
		vendor vendor
		config voiceproviders.Config
		want   string
	}{
		{onXAI, voiceproviders.Config{}, "xAI needs an API key"},
		{onXAI, voiceproviders.Config{APIKey: "key", URL: "https://127.0.0.1/v1"}, "must be a ws:// or wss:// address"},
		{onXAI, with(options{"speed": "2"}), `"speed" is unknown; the options are vad_threshold, silence_ms, reasoning_effort`},
		{onXAI, with(options{"vad_threshold": "0.95"}), "must be a number from 0.1 to 0.9"},
		{onXAI, with(options{"vad_threshold": "NaN"}), "must be a number"},
		{onXAI, with(options{"reasoning_effort": "low"}), "must be one of none, high"},
		{onOpenAI, with(options{"silence_ms": "0.5"}), "must be a whole number"},
		{onOpenAI, with(options{"eagerness": "low", "silence_ms": "300"}), "cannot go with"},
	} {
		if _, err := c.vendor.adapt(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestSettingsReachTheWire(t *testing.T) {
	for _, c := range []struct {
		vendor   vendor
		config   voiceproviders.Config
		language string
		want     []string
	}{
		{onXAI, voiceproviders.Config{}, "", []string{"model=grok-voice-latest", `"voice":"eve"`, `"transcription":{"model":"grok-transcribe"}`}},
		{
			onXAI, voiceproviders.Config{Model: "grok-voice-3.0", Voice: "rex", Options: options{"reasoning_effort": "none", "vad_threshold": "0.5", "silence_ms": "700"}}, "es-MX",
			[]string{"model=grok-voice-3.0", `"voice":"rex"`, `"language_hint":"es-MX"`, `"reasoning":{"effort":"none"}`, `{"silence_duration_ms":700,"threshold":0.5,"type":"server_vad"}`},
		},
		{onOpenAI, voiceproviders.Config{}, "es-MX", []string{"model=gpt-realtime-2.1", `"voice":"marin"`, `{"languages":["es"],"model":"gpt-transcribe"}`}},
		{onOpenAI, voiceproviders.Config{}, "haw", []string{`"transcription":{"model":"gpt-transcribe"}`}},
		{onOpenAI, voiceproviders.Config{Voice: "voice_1234"}, "fil", []string{`"voice":{"id":"voice_1234"}`, `"languages":["tl"]`}},
		{onXAI, voiceproviders.Config{}, "es", []string{`"language_hint":"es-ES"`}},
		{onXAI, voiceproviders.Config{}, "es-AR", []string{`"language_hint":"es-MX"`}},
		{onXAI, voiceproviders.Config{}, "PT", []string{`"language_hint":"pt-BR"`}},
		{onXAI, voiceproviders.Config{}, "en-GB", []string{`"language_hint":"en"`}},
		{onXAI, voiceproviders.Config{}, "uk", []string{`"transcription":{"model":"grok-transcribe"}`}},
		{
			onOpenAI, voiceproviders.Config{Voice: "ash", Options: options{"eagerness": "low", "noise_reduction": "far_field", "reasoning_effort": "low", "transcription_model": "gpt-realtime-whisper"}}, "de",
			[]string{`"voice":"ash"`, `"eagerness":"low"`, `"type":"semantic_vad"`, `"noise_reduction":{"type":"far_field"}`, `"reasoning":{"effort":"low"}`, `"language":"de"`},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			sent := make(chan string, 1)
			var network testkit.Network
			c.config.APIKey, c.config.Dial = "key", network.Dial
			c.config.URL = "ws://" + network.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				conn, _ := socket.Upgrade(w, r)
				_ = conn.SendJSON(json.RawMessage(`{"type":"session.created"}`))
				update, _, _ := conn.Receive()
				sent <- r.URL.RawQuery + " " + string(update)
				_ = conn.Close()
			}))
			provider, err := c.vendor.adapt(c.config)
			if err != nil {
				t.Fatal(err)
			}
			_, err = provider.Open(t.Context(), voiceproviders.Setup{Language: c.language}, nil)
			wantCause(t, err, upstream.Dropped)
			got := <-sent
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("%s is not in %s", want, got)
				}
			}
		})
		c.vendor.run(t, func(_ *testing.T, r *rig) { // the emulator takes them too
			r.config.Model, r.config.Voice, r.config.Options = c.config.Model, c.config.Voice, c.config.Options
			r.open(voiceproviders.Setup{Language: c.language})
		})
	}
}
