package abandon

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/pion/transport/v5/stdnet"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// Callers type what they want, which spares the emulator from listening.
const askForSpeech, askForTool = "Talk.", "Email my tutor."

// world is the whole server, on loopback, and what it talks to.
type world struct {
	t            *testing.T
	app          *app.App
	url          string
	mediaAddress *net.UDPAddr
	provider     *xaiemu.Server
	records      *mcptest.Server

	// What callers share, to be cheap.
	interfaces *stdnet.Net
	packet     []byte // 20 ms of sound

	learners atomic.Int64
	mu       sync.Mutex
	streams  []weak.Pointer[media.Stream]
}

func newWorld(t *testing.T, capacity int) *world {
	w := &world{t: t, records: mcptest.New(mcptest.Tool{Name: "email"})}
	tone := voicetest.Tone(2*time.Second, client.Rate)
	w.provider = xaiemu.New(emulator.Script{Model: llm.ModelFunc(think), Deaf: true, Speak: func(string, int) []int16 { return tone }})
	account := w.provider.Config(w.serve(w.provider))
	t.Cleanup(w.provider.Close)

	loopback := netip.MustParseAddr("127.0.0.1")
	cfg := config.Default()
	cfg.Data, cfg.Limits.Calls, cfg.Network.Allow = t.TempDir(), capacity, []netip.Prefix{netip.PrefixFrom(loopback, 32)}
	cfg.Providers["xai"] = config.Account{APIKey: account.APIKey, URL: account.URL}
	cfg.Workspaces = []config.Workspace{{
		Name:       "school",
		Connectors: []config.Connector{{Name: "records", URL: "http://" + w.serve(w.records), RequireApproval: true}},
		Assistants: []config.Assistant{{Name: "tutor", Language: "en", Voice: []config.Voice{{Provider: "xai"}}, Connectors: []string{"records"}}},
	}}
	port, err := media.NewWebRTC(media.WebRTCConfig{Host: loopback})
	w.must(err)
	t.Cleanup(func() { _ = port.Close() })
	w.mediaAddress = &net.UDPAddr{IP: loopback.AsSlice(), Port: port.Port()}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	w.app, err = app.New(t.Context(), cfg, app.Options{WebRTC: port, Log: log})
	w.must(err)
	w.url = "http://" + w.serve(w.app)
	t.Cleanup(w.app.Close)

	w.interfaces, err = stdnet.NewNet()
	w.must(err)
	encoder, err := media.NewEncoder(client.Rate)
	w.must(err)
	w.packet, err = encoder.Encode(tone[:media.Samples(media.FrameTime, client.Rate)])
	w.must(err)
	return w
}

func think(_ context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	reply := llm.Message{Role: llm.RoleAssistant}
	if strings.Contains(req.Messages[len(req.Messages)-1].Text, askForTool) {
		reply.Calls = []llm.ToolCall{{ID: "call1", Name: "records__email", Arguments: json.RawMessage(`{}`)}}
	} else {
		reply.Text = "I am talking."
		onText(reply.Text)
	}
	return llm.Reply{Message: reply}, nil
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) serve(handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// newCaller signs in a learner of its own, so that no limit per learner is met.
func (w *world) newCaller() *caller {
	c := &caller{world: w, line: &line{}, who: auth.Learner{Workspace: "school", Role: auth.RoleLearner, ID: fmt.Sprint("learner", w.learners.Add(1))}}
	token, err := w.app.Tokens.Issue(c.who, time.Hour)
	if err != nil {
		w.t.Error(err)
	}
	c.learner = client.Client{URL: w.url, Token: token}
	return c
}

// watch notes the server's end of a call, without keeping it alive.
func (w *world) watch(call *realtime.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.streams = append(w.streams, weak.Make(call.Stream))
}

// uncollected counts the watched calls that were still in memory at the last collection.
func (w *world) uncollected() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stream := range w.streams {
		if stream.Value() != nil {
			n++
		}
	}
	return n
}

func (w *world) cards(state string) (n int) {
	w.t.Helper()
	w.must(w.app.Engine.DB.QueryRowContext(w.t.Context(), `SELECT count(*) FROM approvals WHERE state = $1`, state).Scan(&n))
	return n
}
