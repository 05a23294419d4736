package anam

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestSettingsReachTheEngine(t *testing.T) {
	run(t, func(r *rig) {
		if s := r.open().Settings; s.Recorded() || s.Persona.Brain != "CUSTOMER_CLIENT_V1" || s.Persona.Avatar != defaultAvatar {
			r.Errorf("by default: %+v, %+v", s, s.Persona)
		}
		r.config.Model, r.config.Voice, r.setup.Language = "cara-4", defaultAvatar, "es-MX"
		r.config.Options = map[string]string{
			"avatar": defaultVoice, "record": "true", "video_size": "768x1152", "video_quality": "auto",
			"end_of_speech_sensitivity": "0", "max_session_seconds": "600",
		}
		s := r.open().Settings
		if p := s.Persona; !s.Recorded() || p.Avatar != defaultVoice || p.Voice != defaultAvatar || p.Model != "cara-4" || p.Language != "es" ||
			*p.Detection.Sensitivity != 0 || p.MaxSeconds != 600 || s.Options.Height != 1152 || s.Options.Quality != "auto" {
			r.Errorf("got %+v, %+v", s, p)
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{
		"avatar": "Cara", "record": "yes", "video_size": "768", "video_quality": "best",
		"end_of_speech_sensitivity": "NaN", "max_session_seconds": "0", "colour": "red",
	} {
		if _, err := New(voiceproviders.Config{APIKey: "k", Options: map[string]string{name: value}}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s gave %v", name, value, err)
		}
	}
	if _, err := New(voiceproviders.Config{APIKey: "k", Voice: "Cara"}); err == nil || !strings.Contains(err.Error(), "voice's id") {
		t.Errorf("a voice's name gave %v", err)
	}
}

const fullGrant = `{"sessionId":"a b","engineProtocol":"https","engineHost":"engine.example/v1/e1","signallingEndpoint":"/v1/e1/ws","clientConfig":{
	"heartbeatIntervalSeconds":2,"iceTransportPolicy":"relay",
	"iceServers":[{"urls":"stun:stun.example"},{"urls":["turn:turn.example:443"],"username":"u","credential":"c"}]}}`

func TestGrants(t *testing.T) {
	var full, bare grant
	_ = json.Unmarshal([]byte(fullGrant), &full)
	_ = json.Unmarshal([]byte(`{"sessionId":"S","engineHost":"engine.example"}`), &bare)
	for g, want := range map[*grant]string{&full: "wss://engine.example/v1/e1/ws?session_id=a+b", &bare: "wss://engine.example/ws?session_id=S"} {
		if got := must(g.socketURL()).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	config := full.peerConfiguration()
	if servers := config.ICEServers; len(servers) != 2 || servers[0].URLs[0] != "stun:stun.example" || servers[1].Credential != "c" ||
		config.ICETransportPolicy != webrtc.ICETransportPolicyRelay || !slices.Contains(full.secrets(), "c") {
		t.Errorf("got %+v", config)
	}
	if config := bare.peerConfiguration(); config.ICEServers != nil || config.ICETransportPolicy != webrtc.ICETransportPolicyAll {
		t.Errorf("by default: %+v", config)
	}
	if full.heartbeat() != 2*time.Second || bare.heartbeat() != 5*time.Second || bare.redials() != 5 {
		t.Errorf("heartbeats %v and %v, %d redials", full.heartbeat(), bare.heartbeat(), bare.redials())
	}
}

func FuzzMessages(f *testing.F) {
	for _, seed := range []string{
		fullGrant, `{"actionType":"answer","payload":{"type":"answer","sdp":"v=0"}}`, `{"actionType":"sessionready","payload":""}`,
		`{"actionType":"icecandidate","payload":{"candidate":"","sdpMid":"","usernameFragment":null}}`, `{"actionType":"endsession"}`,
		`{"messageType":"speechText","data":{"role":"persona","content":"Él dijo: 你好.","end_of_speech":true}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, signalErr := parseSignal(data)
		_, reportErr := parseReport(data)
		if !json.Valid(data) && (signalErr == nil || reportErr == nil) {
			t.Error("it is not JSON, but was taken")
		}
		var g grant
		if json.Unmarshal(data, &g) == nil {
			g.peerConfiguration()
			if address, err := g.socketURL(); g.heartbeat() < time.Second || err == nil && address.Query().Get("session_id") != g.ID {
				t.Errorf("a heartbeat every %v, at %v", g.heartbeat(), address)
			}
		}
		// Any text is reported whole and once, however it is paced.
		talk, said := talk{text: string(data)}, ""
		for letters := 1; letters < len(data)+8; letters += 7 {
			said += talk.say(letters)
		}
		if said != string(data) {
			t.Errorf("said %q", said)
		}
	})
}
