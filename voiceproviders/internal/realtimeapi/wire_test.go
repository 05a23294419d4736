package realtimeapi

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

var frame = voicetest.Tone(media.FrameTime, Rate)

// frameMessage has the fields of xAI's audio messages, in their order.
var frameMessage = []byte(`{"type": "response.output_audio.delta", "event_id": "e", "item_id": "i", "response_id": "r", "delta": "` +
	string(media.AppendBase64(nil, frame)) + `", "content_index": 0, "latency": "0.74", "ts": 1790725881913, "previous_item_id": null}`)

// counter is a listener that counts samples.
type counter struct{ samples int }

func (c *counter) Audio(_ string, _ int, pcm []int16) { c.samples += len(pcm) }
func (*counter) Event(voiceproviders.Event)           {}

// detached returns a session with no goroutines, whose sends go nowhere.
func detached(listener voiceproviders.Listener) *session {
	log := slog.New(slog.DiscardHandler)
	service, _ := remote.New(remote.Vendor{URL: "ws://vendor.test", KeyOptional: true}, voiceproviders.Config{})
	return &session{provider: &Provider{log: log, service: service, dialect: Dialect{RunsOn: true}}, log: log, listener: listener, alarm: time.NewTimer(time.Hour), ledger: ledger{calls: map[string]callState{}}}
}

// frameBothWays returns the work that one frame costs in each direction, less the socket's.
func frameBothWays(t testing.TB, listener voiceproviders.Listener) func() {
	s, l := detached(listener), &link{outRate: Rate}
	s.reply = &reply{id: "r"}
	var message []byte
	return func() {
		message = appendAudioEvent(message[:0], frame)
		if err := s.read(l, frameMessage); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAudioDoesNotAllocate(t *testing.T) {
	const runs = 100
	var got counter
	if n := testing.AllocsPerRun(runs, frameBothWays(t, &got)); n > 0 || got.samples != (runs+1)*len(frame) {
		t.Errorf("%v allocations a frame, and %d samples", n, got.samples)
	}
}

func BenchmarkFrameBothWays(b *testing.B) {
	work := frameBothWays(b, &counter{})
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
}

// The fast path must read every JSON message that it takes as the decoder would.
func FuzzScanSound(f *testing.F) {
	f.Add([]byte(`{"type":"response.output_audio.delta","response_id":"r","item_id":"i","delta":"AAA="}`))
	f.Add([]byte(`{"a":["type","response.output_audio.delta"],"type":"ping"}`))
	f.Add([]byte(`{"a":"delta","b":["x"],"type" : "response.output_audio.delta","delta":null}`))
	f.Add([]byte(`{"delta":"AAA=","delta":1,"type":"response.output_audio.delta"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, ok := scanSound(data)
		var want map[string]any
		if !ok || json.Unmarshal(data, &want) != nil {
			return
		}
		for key, value := range map[string][]byte{"type": []byte(audioDelta), "response_id": got.response, "item_id": got.item, "delta": got.base64} {
			// The decoder repairs bad UTF-8, as a trip through runes does.
			if text, _ := want[key].(string); text != string(bytes.Runes(value)) {
				t.Errorf("%s is %q, want %q", key, value, text)
			}
		}
	})
}

func TestWithoutOpening(t *testing.T) {
	for _, c := range [][3]string{
		{"Hello, Ada, what is due?", "Hello Ada.", " what is due?"},
		{"Hola. ¿Qué hay?", "hola", " ¿Qué hay?"},
		{"Nothing else.", "No.", "Nothing else."},
		{"Hello", "Hello Ada.", "Hello"},
		{"¿Qué hay?", "", "¿Qué hay?"},
	} {
		if got := withoutOpening(c[0], c[1]); got != c[2] {
			t.Errorf("%q after %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

// No run of messages may crash a session or make it break the contract's order.
func FuzzEvents(f *testing.F) {
	f.Add(strings.Join([]string{
		`{"type":"input_audio_buffer.speech_started"}`,
		`{"type":"conversation.item.input_audio_transcription.delta","item_id":"u","delta":"Hi"}`,
		`{"type":"conversation.item.input_audio_transcription.updated","item_id":"v","transcript":"Hi, you"}`,
		`{"type":"conversation.item.added","item":{"type":"message","role":"user","content":[]}}`,
		`{"type":"response.created","response":{"id":"r"}}`,
		`{"type":"response.output_audio.delta","response_id":"r","item_id":"a","delta":"AAA="}`,
		`{"type":"response.output_audio_transcript.delta","response_id":"r","delta":"Sure"}`,
		`{"type":"response.function_call_arguments.done","response_id":"r","call_id":"c","arguments":"{}"}`,
		`{"type":"error","error":{"type":"internal_error","code":null,"event_id":"sayso_1"}}`,
		`{"type":"response.created","response":{"id":"s"}}`,
		`{"type":"response.output_item.done","response_id":"r","item":{"type":"function_call","status":"completed","call_id":"c"}}`,
		`{"type":"response.done","response":{"id":"s","status":"failed","status_details":{"error":{}}},"usage":{"billable_audio_seconds":2}}`,
	}, "\n"))
	f.Fuzz(func(t *testing.T, messages string) {
		s := detached(voicetest.NewRecorder(t))
		l := &link{Provider: s.provider, outRate: Rate}
		for message := range strings.Lines(messages) {
			if s.read(l, []byte(strings.TrimSpace(message))) != nil {
				return
			}
		}
		s.Interrupt(voiceproviders.Cut{Reply: "r", Heard: time.Second})
	})
}
