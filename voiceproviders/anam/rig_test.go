package anam

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

const ms = time.Millisecond

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a call on a PCM socket, with Anam's emulator behind it, on a fake clock.
// Its fields may be changed until open.
type rig struct {
	*testing.T
	*voicetest.Recorder
	voiceproviders.Session
	script emulator.Script
	quirks anamemu.Quirks
	setup  voiceproviders.Setup
	config voiceproviders.Config // of which the emulator sets the address and the network
	model  voicetest.Model

	emu     *anamemu.Server
	stream  *media.Stream
	socket  *media.SocketTransport
	speaker speaker
	log     lockedBuffer
}

func run(t *testing.T, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		clock := media.NewClock()
		r := &rig{T: t, Recorder: voicetest.NewRecorder(t), stream: media.NewStream(clock)}
		t.Cleanup(func() { r.stream.Close(); clock.Close() })
		r.script.Hear = func(media.Clip) string { return "What is due?" }
		r.setup = voiceproviders.Setup{Model: &r.model, Relay: r.stream.Relay()}
		r.config = voiceproviders.Config{APIKey: emulator.Key, Log: slog.New(slog.NewTextHandler(&r.log, nil))}
		r.attach()
		test(r)
	})
}

func (r *rig) attach() {
	r.socket = must(r.stream.AttachSocket(&r.speaker, media.Format{Codec: "pcm", Rate: inputRate}))
}

func (r *rig) tryOpen() (err error) {
	if r.emu == nil {
		var network testkit.Network
		r.emu = anamemu.NewInMemory(r.script)
		r.emu.SetQuirks(r.quirks)
		at := r.emu.Config(network.Serve(r.T, r.emu))
		r.config.URL, r.config.Packets, r.config.Dial = at.URL, at.Packets, network.Dial
		r.Cleanup(func() {
			if r.emu.Close(); len(r.emu.Violations()) > 0 {
				r.Errorf("violations: %q", r.emu.Violations())
			}
		})
	}
	session, err := must(New(r.config)).Open(r.Context(), r.setup, r.Recorder)
	if err == nil {
		r.Session = session
		r.stream.Listen(inputRate, session.SendAudio)
		r.Cleanup(session.Close)
	}
	return err
}

// open returns the engine's side of the session.
func (r *rig) open() *anamemu.Session {
	r.Helper()
	if err := r.tryOpen(); err != nil {
		r.Fatal(err)
	}
	sessions := r.emu.Sessions()
	return sessions[len(sessions)-1]
}

// talk sends the learner's sound in real time.
func (r *rig) talk(pcm []int16) {
	for frame := range slices.Chunk(pcm, frameSamples) {
		if err := r.socket.Receive(media.AppendBytes(nil, frame)); err != nil {
			r.Fatal(err)
		}
		time.Sleep(media.FrameTime)
	}
}

func (r *rig) ask(answer string, calls ...llm.ToolCall) {
	r.model.Say(answer, calls...)
	r.Respond([]llm.Message{{Role: llm.RoleUser, Text: "Go on."}})
}

// expectReply waits for a reply, and checks its text and that all the sound so far lasted about as long.
func (r *rig) expectReply(text string, sound time.Duration) voicetest.Reply {
	r.Helper()
	reply := r.AwaitReply()
	if heard, _ := r.speaker.speech(); reply.Text != text || (heard-sound).Abs() > 100*ms {
		r.Errorf("got %q after %v of sound, want %q after %v", reply.Text, heard, text, sound)
	}
	return reply
}

func await[E voiceproviders.Event](r *rig) E {
	r.Helper()
	return voicetest.Await[E](r.Recorder)
}

func wordsOf(n int) string { return strings.TrimSpace(strings.Repeat("word ", n)) + "." }

// speaker is the client's end of the socket.
type speaker struct {
	mu   sync.Mutex
	loud []int16
	last time.Time
}

func (s *speaker) Congested() bool { return false }

func (s *speaker) SendBinary(p []byte) error {
	pcm, err := media.AppendSamples(nil, p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if media.Level(pcm) > 1000 {
		s.loud, s.last = append(s.loud, pcm...), time.Now()
	}
	return err
}

// speech returns how much has been played, and when the last of it was.
func (s *speaker) speech() (time.Duration, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return media.Duration(len(s.loud), inputRate), s.last
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
