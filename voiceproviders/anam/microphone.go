package anam

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/media"
)

const (
	framesPerSecond = int(time.Second / media.FrameTime)
	frameSamples    = inputRate / framesPerSecond
	frameTicks      = uint32(48000 / framesPerSecond) // of RTP time
	// frameBacklog takes the longest burst that a call's microphone lets through.
	frameBacklog = 2 * framesPerSecond
)

// microphone sends the learner's sound as Opus, silence included. A goroutine of
// its own does that, because a write to a TURN server over TCP can wait.
type microphone struct {
	track   *webrtc.TrackLocalStaticRTP
	encoder *media.Encoder
	frames  chan frame

	// Owned by SendAudio's goroutine.
	next   frame
	filled int
}

type frame struct {
	timestamp uint32
	pcm       [frameSamples]int16
}

func newMicrophone(track *webrtc.TrackLocalStaticRTP) (*microphone, error) {
	encoder, err := media.NewEncoder(inputRate)
	return &microphone{track: track, encoder: encoder, frames: make(chan frame, frameBacklog), next: frame{timestamp: rand.Uint32()}}, err
}

// SendAudio implements cascade.Ears.
func (m *microphone) SendAudio(pcm []int16) {
	for len(pcm) > 0 {
		n := copy(m.next.pcm[m.filled:], pcm)
		if pcm, m.filled = pcm[n:], (m.filled+n)%frameSamples; m.filled > 0 {
			return
		}
		select {
		case m.frames <- m.next:
		default: // the engine sees a gap
		}
		m.next.timestamp += frameTicks
	}
}

func (m *microphone) run(ctx context.Context) {
	packet := rtp.Packet{Header: rtp.Header{Version: 2, SequenceNumber: uint16(rand.N(1 << 15))}}
	var f frame
	for {
		select {
		case f = <-m.frames:
		case <-ctx.Done():
			return
		}
		if payload, err := m.encoder.Encode(f.pcm[:]); err == nil {
			packet.SequenceNumber++
			packet.Timestamp, packet.Payload = f.timestamp, payload
			_ = m.track.WriteRTP(&packet) // a connection that has failed says so itself
		}
	}
}
