package main

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtp"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "relay" { // startRelay runs this binary again
		main()
		return
	}
	m.Run()
}

func TestMeterFindsDelayAndLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sound := frames(speech(warmUp + time.Second))
		numbers, err := numberFrames(sound, client.WebSocket)
		if err != nil {
			t.Fatal(err)
		}
		m := &meter{numbers: numbers, total: len(sound)}
		m.replying()
		for i, frame := range sound {
			m.sending()
			time.Sleep(3 * time.Millisecond)
			if i%50 == 7 {
				frame = make([]int16, frameSize) // silence in its place is a loss too
			}
			m.tap(frame, client.Rate)
			time.Sleep(4 * time.Millisecond)
			if i != 120 {
				m.packet(&rtp.Packet{Header: rtp.Header{SequenceNumber: uint16(65500 + i)}})
			}
			time.Sleep(media.FrameTime - 7*time.Millisecond)
		}
		var r loadResult
		m.addTo(&r)
		if up, down := spread(r.up, 99), spread(r.down, 99); up != "3.0 / 3.0" || down != "7.0 / 7.0" || r.lostUp != 3 || r.lostDown != 1 {
			t.Errorf("delays %s and %s, losses %d and %d", up, down, r.lostUp, r.lostDown)
		}
	})
}

func TestRelayCarriesSpeechBothWays(t *testing.T) {
	for _, transport := range []string{client.WebSocket, client.WebRTC} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			r, err := measureLoad(t.Context(), startRelay, transport, 2, time.Second)
			if err != nil || len(r.up) == 0 || len(r.down) == 0 || r.idleMiB == 0 {
				t.Errorf("%v: %d frames up and %d down, %.0f MiB", err, len(r.up), len(r.down), r.idleMiB)
			}
		})
	}
}
