package realtimeapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

type quirks = realtimeemu.Quirks

type vendor struct {
	name    string
	adapt   func(voiceproviders.Config) (voiceproviders.Provider, error)
	emulate func(emulator.Script) *realtimeemu.Server
}

var (
	onXAI    = vendor{"xAI", xai.New, xaiemu.New}
	onOpenAI = vendor{"OpenAI", openai.New, openaiemu.New}
)

const (
	utterance = "book a session"
	paced     = 100 * time.Millisecond
)

// rig is an adapter, its emulator and the wire between them. The emulator must
// have seen no violation by the end of the test.
type rig struct {
	*voicetest.Recorder
	voiceproviders.Session
	t      *testing.T
	vendor vendor
	model  voicetest.Model
	// script and config may be changed until the provider is first needed.
	script emulator.Script
	config voiceproviders.Config
	mic    voicetest.Mic
	// misconfigured excuses violations.
	misconfigured bool

	server   func() *realtimeemu.Server
	provider func() voiceproviders.Provider
	dials    atomic.Int32
	wire     atomic.Pointer[wire] // the latest
}

func (v vendor) run(t *testing.T, test func(*testing.T, *rig)) {
	t.Run(v.name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newRig(t, v)) })
	})
}

func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	onXAI.run(t, test)
	onOpenAI.run(t, test)
}

func newRig(t *testing.T, v vendor) *rig {
	r := &rig{t: t, vendor: v}
	r.script = emulator.Script{Model: &r.model, Hear: func(media.Clip) string { return utterance }}
	r.server = sync.OnceValue(func() *realtimeemu.Server { return v.emulate(r.script) })
	r.provider = sync.OnceValue(func() voiceproviders.Provider {
		var network testkit.Network
		config := r.server().Config(network.Serve(t, r.server()))
		config.Model, config.Voice, config.Options = r.config.Model, r.config.Voice, r.config.Options
		if r.config.APIKey != "" {
			config.APIKey = r.config.APIKey
		}
		config.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
		config.Dial = func(ctx context.Context, kind, address string) (net.Conn, error) {
			r.dials.Add(1)
			conn, err := network.Dial(ctx, kind, address)
			w := &wire{Conn: conn}
			r.wire.Store(w)
			return w, err
		}
		t.Cleanup(func() {
			r.server().Close()
			if violations := r.server().Violations(); len(violations) > 0 && !r.misconfigured {
				t.Errorf("the adapter broke the protocol: %q", violations)
			}
		})
		provider, err := v.adapt(config)
		if err != nil {
			t.Fatal(err)
		}
		return provider
	})
	return r
}

func (r *rig) tryOpen(setup voiceproviders.Setup) error {
	r.Recorder = voicetest.NewRecorder(r.t)
	session, err := r.provider().Open(r.t.Context(), setup, r.Recorder)
	if err == nil {
		r.t.Cleanup(session.Close)
		r.Session, r.mic = session, voicetest.Mic{Session: session, Rate: r.provider().Capabilities().InputRate}
	}
	return err
}

func (r *rig) open(setup voiceproviders.Setup) {
	r.t.Helper()
	if err := r.tryOpen(setup); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() { r.open(voiceproviders.Setup{}) }

func (r *rig) send(text string) { r.Respond([]llm.Message{{Role: llm.RoleUser, Text: text}}) }

// ask types text and returns the reply.
func (r *rig) ask(text string) voicetest.Reply {
	r.t.Helper()
	r.send(text)
	return r.AwaitReply()
}

func (r *rig) answer(callID, output string) {
	r.t.Helper()
	if err := r.SendResult(llm.ToolResult{CallID: callID, Name: "book", Output: output}); err != nil {
		r.t.Fatal(err)
	}
}

// wantContext checks what the model saw last.
func (r *rig) wantContext(want ...string) {
	r.t.Helper()
	if got := r.model.Context(); !slices.Equal(got, want) {
		r.t.Errorf("the model saw\n%q, want\n%q", got, want)
	}
}

// wantSettled lets time pass, then checks the number of replies and that nothing went wrong.
func (r *rig) wantSettled(replies int) {
	r.t.Helper()
	time.Sleep(30 * time.Second)
	if len(all[voiceproviders.ReplyStarted](r)) != replies || len(all[voiceproviders.ReplyEnded](r)) != replies ||
		len(all[voiceproviders.Failed](r))+len(all[voiceproviders.Closed](r)) > 0 {
		r.t.Errorf("want %d replies and no failure, got %#v", replies, r.Events())
	}
}

func await[E voiceproviders.Event](r *rig) E {
	r.t.Helper()
	return voicetest.Await[E](r.Recorder)
}

func all[E voiceproviders.Event](r *rig) []E { return voicetest.All[E](r.Recorder) }

func wantCause(t *testing.T, err error, want upstream.Cause) upstream.Error {
	t.Helper()
	e, ok := errors.AsType[*upstream.Error](err)
	if !ok || e.Cause != want {
		t.Fatalf("got %v, want an error that %s", err, want)
	}
	return *e
}

func book(id, arguments string) llm.ToolCall {
	return llm.ToolCall{ID: id, Name: "book", Arguments: json.RawMessage(arguments)}
}

func words(n int) string { return strings.TrimSpace(strings.Repeat("la ", n)) }

func lateResult(output string) string {
	return "user: " + llm.LateResult(llm.ToolResult{Name: "book", Output: output}).Text
}

// wire is a connection that can lose what passes in either direction.
type wire struct {
	net.Conn
	deaf, mute atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	for {
		if n, err := w.Conn.Read(p); err != nil || !w.deaf.Load() {
			return n, err
		}
	}
}

func (w *wire) Write(p []byte) (int, error) {
	if w.mute.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}
