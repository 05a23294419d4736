package media

import (
	"context"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

// keyFrameInterval spaces requests for key frames, which are large.
const keyFrameInterval = 500 * time.Millisecond

// Relay carries a provider's own real-time sound and picture to the client,
// without transcoding. The stream's playout shares the way out, and comes first.
type Relay struct {
	stream *Stream
	source *Source // guarded by stream.mu
}

// Source is one provider connection's way into a Relay.
type Source struct {
	stream   *Stream
	feedback func([]rtcp.Packet) error

	sound relayedSound // owned by the reader of the audio track

	// Guarded by stream.mu.
	lastSpeech time.Time
	askedAt    time.Time // for a key frame
	clocks     senderClocks
}

// Open returns a source that replaces the one before. feedback sends RTCP to it.
func (r *Relay) Open(feedback func([]rtcp.Packet) error) *Source {
	source := &Source{stream: r.stream, feedback: feedback}
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	r.source = source
	return source
}

// AwaitListener returns once relayed sound would be heard: a transport is
// connected, and the playout has nothing left to say.
func (r *Relay) AwaitListener(ctx context.Context) error {
	for s := r.stream; ; {
		s.mu.Lock()
		heard := s.current != nil && !s.playout.busy(time.Now())
		s.mu.Unlock()
		if heard {
			return nil
		}
		select {
		case <-time.After(FrameTime):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *playout) busy(now time.Time) bool {
	return len(p.queue) > 0 || p.ringing || now.Before(p.next)
}

// LastSpeech is when the source last sent sound louder than a quiet room.
func (s *Source) LastSpeech() time.Time {
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	return s.lastSpeech
}

// Carry relays the source's Opus track, or its VP8 or H.264 track, and
// returns when the track's connection closes.
func (s *Source) Carry(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
	var reports sync.WaitGroup
	defer reports.Wait()
	kind, ssrc := track.Kind(), uint32(track.SSRC())
	reports.Go(func() {
		readRTCP(receiver, func(packet rtcp.Packet) {
			if report, ok := packet.(*rtcp.SenderReport); ok && report.SSRC == ssrc {
				s.report(time.Now(), report)
			}
		})
	})
	buffer := make([]byte, largestPacket)
	var p rtp.Packet
	for {
		n, _, err := track.Read(buffer)
		switch {
		case err != nil && n == 0:
			return
		case err != nil || p.Unmarshal(buffer[:n]) != nil:
		case kind == webrtc.RTPCodecTypeAudio:
			s.audio(time.Now(), &p)
		default:
			s.video(time.Now(), track.Codec().RTPCodecCapability, &p)
		}
	}
}

// listener returns the transport, unless the source has been replaced. The caller holds stream.mu.
func (s *Source) listener() transport {
	if s.stream.relay.source != s {
		return nil
	}
	return s.stream.current
}

func (s *Source) report(now time.Time, report *rtcp.SenderReport) {
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	s.clocks.note(now, report)
}

// audio passes a packet to a WebRTC client at once: it has a jitter buffer of its own.
func (s *Source) audio(now time.Time, p *rtp.Packet) {
	stream := s.stream
	stream.mu.Lock()
	if client, ok := s.listener().(*peer); ok && !stream.playout.busy(now) {
		length, _ := packetTime(p.Payload) // padding has none
		stream.count(client.relayedAudio.forward(client.audio, s, p, now, length, opusClock))
	}
	stream.mu.Unlock()
	s.sound.order.add(now, packet{sequence: p.SequenceNumber, timestamp: p.Timestamp, payload: p.Payload}, s)
}

func (s *Source) video(now time.Time, codec webrtc.RTPCodecCapability, p *rtp.Packet) {
	s.stream.mu.Lock()
	ask := false
	if client, ok := s.listener().(*peer); ok && client.picture != nil {
		client.picture.forward(s, codec, p, now)
		if ask = client.picture.wantsKeyFrame && now.Sub(s.askedAt) >= keyFrameInterval; ask {
			s.askedAt, client.picture.wantsKeyFrame = now, false
		}
	}
	s.stream.mu.Unlock()
	if ask {
		_ = s.feedback([]rtcp.Packet{&rtcp.PictureLossIndication{MediaSSRC: p.SSRC}}) // whoever still needs one asks again
	}
}

// count records the outcome of sending one frame.
func (s *Stream) count(err error) {
	if err != nil {
		s.counts.dropped.Add(1)
	} else {
		s.counts.out.Add(1)
	}
}
