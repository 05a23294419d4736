package anam

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// stage serves an emulator on real loopback, and a blank page of the same origin.
func stage(t *testing.T) (*anamemu.Server, *http.ServeMux, *httptest.Server) {
	emu, mux := anamemu.New(emulator.Script{Hear: func(media.Clip) string { return "What is due?" }}), http.NewServeMux()
	mux.Handle("/", emu)
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,"><body>`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.Close()
		if emu.Close(); len(emu.Violations()) > 0 {
			t.Errorf("violations: %q", emu.Violations())
		}
	})
	return emu, mux, server
}

func inChromium(t *testing.T, want string, args ...string) {
	t.Helper()
	var console bytes.Buffer
	cmd := testkit.Node(t, append([]string{"anam.mjs"}, args...)...)
	cmd.Stderr = &console
	if got, err := cmd.Output(); err != nil || strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s (%v), want %s\n%s", got, err, want, &console)
	}
}

func TestAnamsOwnClientAcceptsTheEmulator(t *testing.T) {
	t.Parallel()
	emu, mux, server := stage(t)
	mux.HandleFunc("/beaten", func(w http.ResponseWriter, _ *http.Request) {
		if emu.Sessions()[0].Record().Heartbeats == 0 {
			w.WriteHeader(http.StatusNotModified)
		}
	})
	request := httptest.NewRequest(http.MethodPost, "/v1/auth/session-token", bytes.NewReader(must(json.Marshal(must(newSessionRequest(voiceproviders.Config{}))))))
	request.Header.Set("Authorization", "Bearer "+emulator.Key)
	answer := httptest.NewRecorder()
	emu.ServeHTTP(answer, request)
	var token struct{ SessionToken string }
	if err := json.Unmarshal(answer.Body.Bytes(), &token); err != nil {
		t.Fatal(err)
	}
	inChromium(t, `{"width":320,"said":["user: What is due?","persona: Your essay is due.","persona: (cut)"]}`, "sdk", server.URL, token.SessionToken)
}

// The first session is under way before the offer; each later one changes the codec.
func TestChromiumPlaysOneAvatarAfterAnother(t *testing.T) {
	t.Parallel()
	emu, mux, server := stage(t)
	clock, port := media.NewClock(), must(media.NewWebRTC(media.WebRTCConfig{Host: netip.MustParseAddr("127.0.0.1")}))
	defer clock.Close()
	defer port.Close()
	stream := media.NewStream(clock)
	defer stream.Close()
	provider := must(New(emu.Config(server.Listener.Addr().String())))

	var mu sync.Mutex
	var session voiceproviders.Session
	reopen := func(open bool) {
		mu.Lock()
		defer mu.Unlock()
		if session != nil {
			session.Close()
		}
		if open {
			setup := voiceproviders.Setup{Greeting: wordsOf(400), Model: &voicetest.Model{}, Relay: stream.Relay()}
			session = must(provider.Open(t.Context(), setup, voicetest.NewRecorder(t)))
			stream.Listen(inputRate, session.SendAudio)
		}
	}
	reopen(true)
	defer reopen(false)
	mux.HandleFunc("/reopen", func(http.ResponseWriter, *http.Request) { reopen(true) })
	mux.HandleFunc("/offer", func(w http.ResponseWriter, r *http.Request) {
		answer := must(port.Answer(r.Context(), stream, string(must(io.ReadAll(r.Body)))))
		if strings.Contains(answer, emu.Sessions()[0].ID) {
			t.Error("the session id is in the browser's answer")
		}
		_, _ = io.WriteString(w, answer)
	})
	inChromium(t, `{"played":["video/H264 320","video/VP8 320","video/H264 320"],"streams":["sayso"]}`, "relay", server.URL)
}
