package elevenlabs

import (
	"bytes"
	"testing"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func bareSession(t *testing.T, conn *socket.Conn, listener voiceproviders.Listener) *session {
	p, err := New(voiceproviders.Config{APIKey: "k"})
	if err != nil {
		t.Fatal(err)
	}
	s := p.(*provider).newSession(new(agent), listener)
	s.conn, s.outputRate = conn, preferredRate
	return s
}

func TestSoundCostsNoAllocation(t *testing.T) {
	pcm := voicetest.Tone(media.FrameTime, preferredRate)
	frame := append(media.AppendBase64([]byte(`{"audio_event":{"audio_base_64":"`), pcm), `","event_id":1},"type":"audio"}`...)
	s, decoder := bareSession(t, livetest.Sink(t), livetest.Discard{}), newDecoder()
	s.resampler = media.NewResampler(preferredRate, 16000)
	frames := func() {
		s.SendAudio(pcm)
		m, _ := decoder.Decode(frame)
		s.feed.Step(func() { _ = s.receive(m) })
	}
	frames()
	if got := testing.AllocsPerRun(100, frames); got > livetest.SocketAllocations(t) || s.feed.Length() != 102*media.FrameTime {
		t.Errorf("%v allocations a frame, and %v of sound", got, s.feed.Length())
	}
}

// The recorder fails the test if any run of messages breaks the contract's order.
func FuzzReceive(f *testing.F) {
	f.Add([]byte(`{"type":"agent_response","agent_response_event":{"agent_response":"Hi","event_id":"1"}}|` +
		`{"type":"audio","audio_event":{"audio_base_64":"AAA=","event_id":1,"alignment":{"chars":["H"," "],"char_start_times_ms":[0,1],"char_durations_ms":[1,1]}}}|cut|` +
		`{"type":"client_tool_call","client_tool_call":{"tool_name":"sayso_tool","tool_call_id":"a","parameters":{"name":"x","arguments":"{}"}}}|answer`))
	f.Add([]byte(`{"type":"user_transcript","user_transcription_event":{"user_transcript":"a"}}|{"type":"error","error_event":{"message":"x"}}|` +
		`{"type":"context_usage","context_usage_event":{"event_id":1}}|{"type":"queue_status","queue_status_event":{"status":"waiting"}}|` +
		`{"type":"interruption","interruption_event":{"event_id":2}}|{"type":"agent_response_complete"}|{"type":"ping","ping_event":{"event_id":1}}`))
	conn := livetest.Sink(f)
	f.Fuzz(func(t *testing.T, frames []byte) {
		s, decoder := bareSession(t, conn, voicetest.NewRecorder(t)), newDecoder()
		for frame := range bytes.SplitSeq(frames, []byte("|")) {
			if m, err := decoder.Decode(frame); err == nil {
				s.feed.Step(func() { _ = s.receive(m) })
			} else if len(frame)%2 == 1 {
				s.Interrupt(voiceproviders.Cut{Reply: s.feed.Active()})
			} else {
				_ = s.SendResult(livetest.Result("a"))
			}
		}
		s.feed.Step(s.tick)
	})
}
