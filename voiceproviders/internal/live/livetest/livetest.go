// Package livetest sets an adapter against its emulator on an in-memory network.
package livetest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

// Spoken is what the emulator makes of any speech.
const Spoken = "what is due"

// Book is a tool to offer.
var Book = llm.Tool{Name: "book", Description: "Books a slot.", Schema: []byte(`{"type":"object","properties":{"day":{"type":"integer"}}}`)}

// Call is a call of Book.
func Call(id string) llm.ToolCall {
	return llm.ToolCall{ID: id, Name: Book.Name, Arguments: []byte(`{"day":1}`)}
}

// Result answers Call(id).
func Result(id string) llm.ToolResult {
	return llm.ToolResult{CallID: id, Name: Book.Name, Output: "booked " + id}
}

// Rig is one emulator and, once Open has been called, one session with it.
// The test fails if the emulator saw a violation.
type Rig[E emulator.Emulator] struct {
	T      *testing.T
	Emu    E
	Model  *voicetest.Model
	Config voiceproviders.Config

	voiceproviders.Session
	voicetest.Mic
	*voicetest.Recorder
	newProvider func(voiceproviders.Config) (voiceproviders.Provider, error)
}

// New serves an emulator. The script's Model and Hear are filled in.
func New[E emulator.Emulator](t *testing.T, script emulator.Script, emulate func(emulator.Script) E,
	newProvider func(voiceproviders.Config) (voiceproviders.Provider, error),
) *Rig[E] {
	r := &Rig[E]{T: t, Model: new(voicetest.Model), newProvider: newProvider}
	script.Model, script.Hear = cmp.Or[llm.Model](script.Model, r.Model), func(media.Clip) string { return Spoken }
	r.Emu = emulate(script)
	network := new(testkit.Network)
	r.Config = r.Emu.Config(network.Serve(t, r.Emu))
	r.Config.Dial = network.Dial
	t.Cleanup(func() {
		r.Emu.Close()
		if violations := r.Emu.Violations(); len(violations) > 0 {
			t.Errorf("the adapter broke the protocol: %q", violations)
		}
	})
	return r
}

// Provider makes a provider from Config.
func (r *Rig[E]) Provider() voiceproviders.Provider {
	r.T.Helper()
	provider, err := r.newProvider(r.Config)
	if err != nil {
		r.T.Fatal(err)
	}
	return provider
}

// TryOpen opens a session, which offers Book unless setup has other tools.
func (r *Rig[E]) TryOpen(setup voiceproviders.Setup) (err error) {
	if setup.Tools == nil {
		setup.Tools = []llm.Tool{Book}
	}
	provider := r.Provider()
	r.Recorder = voicetest.NewRecorder(r.T)
	if r.Session, err = provider.Open(r.T.Context(), setup, r.Recorder); err == nil {
		r.Mic = voicetest.Mic{Session: r.Session, Rate: provider.Capabilities().InputRate}
		r.T.Cleanup(r.Session.Close)
	}
	return err
}

// Open is TryOpen, which must succeed.
func (r *Rig[E]) Open(setup voiceproviders.Setup) {
	r.T.Helper()
	if err := r.TryOpen(setup); err != nil {
		r.T.Fatal(err)
	}
}

// Type sends typed text.
func (r *Rig[E]) Type(text string) { r.Respond([]llm.Message{{Role: llm.RoleUser, Text: text}}) }

// Answer sends Result(id), which must be accepted.
func (r *Rig[E]) Answer(id string) {
	r.T.Helper()
	if err := r.SendResult(Result(id)); err != nil {
		r.T.Fatal(err)
	}
}

// Ask has the model make calls, and returns once they have all arrived.
func (r *Rig[E]) Ask(text string, calls ...llm.ToolCall) (arrived []llm.ToolCall) {
	r.T.Helper()
	r.Model.Say(text, calls...)
	r.Type("book it")
	for len(arrived) < len(calls) {
		arrived = append(arrived, r.AwaitReply().Calls...)
	}
	return arrived
}

// WantReply waits for a reply with this text and its whole sound.
func (r *Rig[E]) WantReply(text string) voicetest.Reply {
	r.T.Helper()
	reply := r.AwaitReply()
	length := time.Duration(len(strings.Fields(text))) * emulator.WordTime
	if reply.Text != text || len(reply.Sound.PCM) != media.Samples(length, reply.Sound.Rate) || length > 0 && reply.Sound.Rate == 0 {
		r.T.Fatalf("the reply is %q with %d samples, want %q lasting %v", reply.Text, len(reply.Sound.PCM), text, length)
	}
	return reply
}

// WantContext checks that the model's latest context has lines that contain these, in order.
func (r *Rig[E]) WantContext(parts ...string) {
	r.T.Helper()
	lines := r.Model.Context()
	for _, part := range parts {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, part) })
		if i < 0 {
			r.T.Fatalf("%q is missing or out of order in %q", part, r.Model.Context())
		}
		lines = lines[i+1:]
	}
}

// WantCount checks how many events of type E have come.
func WantCount[E voiceproviders.Event](t *testing.T, r *voicetest.Recorder, want int) {
	t.Helper()
	if got := voicetest.All[E](r); len(got) != want {
		t.Fatalf("got %d of %T, want %d: %#v", len(got), *new(E), want, r.Events())
	}
}

// WantCause checks that err is an upstream.Error with this cause.
func WantCause(t *testing.T, err error, want upstream.Cause) {
	t.Helper()
	if got, ok := errors.AsType[*upstream.Error](err); !ok || got.Cause != want {
		t.Fatalf("got %v, want an error that %s", err, want)
	}
}

// Discard is a listener that keeps nothing.
type Discard struct{}

// Audio implements voiceproviders.Listener.
func (Discard) Audio(string, int, []int16) {}

// Event implements voiceproviders.Listener.
func (Discard) Event(voiceproviders.Event) {}

// Stuck is a model that never answers.
type Stuck struct{}

// Stream implements llm.Model.
func (Stuck) Stream(ctx context.Context, _ llm.Request, _ func(string)) (llm.Reply, error) {
	<-ctx.Done()
	return llm.Reply{}, ctx.Err()
}

// Sink returns a socket whose peer throws everything away without allocating.
func Sink(t testing.TB) *socket.Conn {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peer, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_, _ = io.Copy(io.Discard, peer.NetConn())
			_ = peer.Close()
		}
	}))
	t.Cleanup(server.Close)
	conn, err := socket.Dial(t.Context(), nil, "ws://"+server.Listener.Addr().String(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// SocketAllocations is what the WebSocket library allocates to send one message.
func SocketAllocations(t *testing.T) float64 {
	conn, message := Sink(t), make([]byte, 1500)
	return testing.AllocsPerRun(100, func() { _ = conn.SendText(message) })
}
