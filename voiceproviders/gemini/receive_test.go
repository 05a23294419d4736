package gemini

import (
	"bytes"
	"testing"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func bareSession(t testing.TB, model string, listener voiceproviders.Listener) *session {
	p, err := New(voiceproviders.Config{APIKey: "k", Model: model})
	if err != nil {
		t.Fatal(err)
	}
	return &session{provider: p.(*provider), feed: live.NewFeed(listener), calls: map[string]bool{}}
}

// soundMessage is laid out as the service does it.
func soundMessage(pcm []int16) []byte {
	return append(media.AppendBase64([]byte("{\n  \"serverContent\": {\"modelTurn\": {\"parts\": [{\"inlineData\": {\"mimeType\": \"audio/pcm;rate=24000\",\n  \"data\": \""), pcm), `"}}]}}}`...)
}

func TestSoundCostsNoAllocation(t *testing.T) {
	pcm := voicetest.Tone(media.FrameTime, nativeRate)
	s, decoder, frame := bareSession(t, "", livetest.Discard{}), newDecoder(), soundMessage(pcm)
	s.conn = livetest.Sink(t)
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
	f.Add([]byte(`{"voiceActivity":{"type":"ACTIVITY_START"}}|{"serverContent":{"inputTranscription":{"text":"hi"}}}|`+string(soundMessage([]int16{1}))+
		`|cut|{"toolCall":{"functionCalls":[{"id":"a","name":"x","args":{"data":"AAA="}}]}}|answer|{"serverContent":{"interrupted":true}}`), false)
	f.Add([]byte(`{"serverContent":{"outputTranscription":{"text":"a"},"turnComplete":true},"usageMetadata":{}}|{"goAway":{"timeLeft":"1s"}}|`+
		`{"toolCallCancellation":{"ids":["a"]}}|{"sessionResumptionUpdate":{"newHandle":"h","resumable":true}}`), true)
	f.Fuzz(func(t *testing.T, frames []byte, blocking bool) {
		s, decoder := bareSession(t, "", voicetest.NewRecorder(t)), newDecoder()
		s.provider.blocking = blocking
		for frame := range bytes.SplitSeq(frames, []byte("|")) {
			if m, err := decoder.Decode(frame); err == nil {
				s.feed.Step(func() { _ = s.receive(m) })
			} else if len(frame)%2 == 1 {
				s.Interrupt(voiceproviders.Cut{Reply: s.feed.Active()})
			} else {
				_ = s.SendResult(livetest.Result("a"))
			}
		}
		s.feed.Step(s.detach)
		if s.open != 0 {
			t.Fatalf("%d calls are counted as open", s.open)
		}
	})
}
