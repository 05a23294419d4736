package media

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

const (
	largestPacket = 1500 // bytes
	// fairChance is how long a peer must have tried before its failure is worth a warning.
	fairChance = 2 * time.Second
	// streamID is shared by a peer's tracks, which tells the client to keep them in sync.
	streamID = "sayso"
)

// peer is one WebRTC connection: the transport of one stream.
type peer struct {
	stream *Stream
	conn   *webrtc.PeerConnection
	audio  *rtpSender
	loss   lossWatch
	// picture is nil unless the client takes video. It is set before the peer attaches.
	picture *picture

	life      context.Context
	end       context.CancelFunc
	connected chan struct{}

	mu      sync.Mutex // orders the start of a reader with the end of life
	readers sync.WaitGroup

	// Guarded by stream.mu.
	encoder      frameEncoder
	relayedAudio splice
}

func newPeer(ctx context.Context, api *webrtc.API, s *Stream) (*peer, error) {
	track, err := webrtc.NewTrackLocalStaticRTP(opusCodec, "audio", streamID)
	if err != nil {
		return nil, err
	}
	conn, err := api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, err
	}
	p := &peer{stream: s, conn: conn, audio: newRTPSender(track), connected: make(chan struct{})}
	p.life, p.end = context.WithCancel(ctx)
	announce := sync.OnceFunc(func() { close(p.connected) })
	conn.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			announce()
		case webrtc.PeerConnectionStateDisconnected, webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
			p.end()
		default:
		}
	})
	conn.OnTrack(func(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
		if track.Kind() == webrtc.RTPCodecTypeAudio {
			p.read(func() { p.readAudio(track, LevelID(receiver.GetParameters())) })
			p.read(func() { readRTCP(receiver, func(rtcp.Packet) {}) }) // pion's reports need it read
		}
	})
	return p, nil
}

func (p *peer) negotiate(ctx context.Context, offer webrtc.SessionDescription, video bool) (*webrtc.SessionDescription, error) {
	if err := p.conn.SetRemoteDescription(offer); err != nil {
		return nil, fmt.Errorf("the offer cannot be used: %w", err)
	}
	sender, err := p.conn.AddTrack(p.audio.track)
	if err != nil {
		return nil, err
	}
	ssrc := uint32(sender.GetParameters().Encodings[0].SSRC)
	p.read(func() { readRTCP(sender, func(report rtcp.Packet) { p.loss.note(report, ssrc) }) })
	if video {
		if err := p.addPicture(ssrc); err != nil {
			return nil, err
		}
	}

	gathered := webrtc.GatheringCompletePromise(p.conn)
	answer, err := p.conn.CreateAnswer(nil)
	if err == nil {
		err = p.conn.SetLocalDescription(answer)
	}
	if err != nil {
		return nil, fmt.Errorf("the offer cannot be answered: %w", err)
	}
	select {
	case <-gathered:
		return p.conn.LocalDescription(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.life.Done():
		return nil, errStreamClosed
	}
}

// run lasts as long as the peer. It reports false if the peer tried in vain to connect.
func (p *peer) run() (reachable bool) {
	start := time.Now()
	select {
	case <-p.connected:
		reachable = true
		p.stream.attach(p)
		<-p.life.Done()
	case <-p.life.Done():
		reachable = time.Since(start) < fairChance
	case <-time.After(connectTime):
	}
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.stream.detach(p)
	_ = p.conn.GracefulClose() // it fails only to say goodbye to a peer that has gone
	p.readers.Wait()
	return reachable
}

// read starts a loop that ends when the connection closes.
func (p *peer) read(loop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil {
		p.readers.Go(loop)
	}
}

func (p *peer) readAudio(track *webrtc.TrackRemote, levelID uint8) {
	buffer := make([]byte, largestPacket)
	var parsed rtp.Packet
	for {
		n, _, err := track.Read(buffer)
		if err != nil && n == 0 {
			return
		}
		if err == nil && parsed.Unmarshal(buffer[:n]) == nil && p.stream.attached(p) {
			p.stream.mic.receiveRTP(time.Now(), packet{
				sequence: parsed.SequenceNumber, timestamp: parsed.Timestamp, payload: parsed.Payload,
				faint: levelID != 0 && isFaint(parsed.GetExtension(levelID)),
			})
		}
	}
}

func (p *peer) name() string                { return "webrtc" }
func (p *peer) format(rate int) (int, bool) { return opusRate(rate), true }
func (p *peer) congested() bool             { return false }
func (p *peer) close()                      { p.end() }

func (p *peer) send(f frame) error {
	payload, err := p.encoder.encode(f, p.loss.percent())
	if err != nil {
		return err
	}
	return p.audio.send(payload, f.at, f.resumes)
}

// rtpTrack is the sending end of a track.
type rtpTrack interface {
	webrtc.TrackLocal
	WriteRTP(p *rtp.Packet) error
}

// rtpSender numbers Opus packets. RTP time comes from each one's place on the
// call's timeline, so it runs on through silences and stalls.
type rtpSender struct {
	track  rtpTrack
	epoch  time.Time
	origin uint32 // RTP time at epoch
	packet rtp.Packet

	packets, octets uint32 // sent so far
}

func newRTPSender(track rtpTrack) *rtpSender {
	r := &rtpSender{track: track, epoch: time.Now(), origin: rand.Uint32()}
	r.packet.Version, r.packet.SequenceNumber = 2, uint16(rand.N(1<<15))
	return r
}

func (r *rtpSender) send(payload []byte, at time.Time, resumes bool) error {
	r.packet.SequenceNumber++
	r.packet.Timestamp = r.origin + ticks(at.Sub(r.epoch), opusClock)
	r.packet.Marker, r.packet.Payload = resumes, payload
	return r.write(&r.packet)
}

func (r *rtpSender) write(p *rtp.Packet) error {
	r.packets, r.octets = r.packets+1, r.octets+uint32(len(p.Payload))
	return r.track.WriteRTP(p)
}
