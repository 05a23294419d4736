package client

import (
	"errors"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/media"
)

const (
	// mostConcealed packets in a row are made up for; a longer loss is a gap.
	mostConcealed = 5
	udpHeadStart  = 20 * time.Millisecond
)

var tcpCandidate = regexp.MustCompile(`a=(candidate:\S+ \d+ tcp [^\r]*)\r\n`)

// peer is the client's end of WebRTC.
type peer struct {
	offer             string
	connected, failed chan struct{}

	conn    *Connection
	fail    func()
	mic     *webrtc.TrackLocalStaticRTP
	encoder *media.Encoder
	spoken  int           // frames
	levelID atomic.Uint32 // zero unless the server takes levels
}

func newPeer(relays []webrtc.ICEServer, hear func(pcm []int16, concealed bool)) (*peer, error) {
	p := &peer{connected: make(chan struct{}), failed: make(chan struct{})}
	encoder, encoderErr := media.NewEncoder(Rate)
	mic, err := webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "client")
	if err := errors.Join(encoderErr, err); err != nil {
		return nil, err
	}
	p.conn, err = NewConnection(ConnectionOptions{
		Networks: []webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4, webrtc.NetworkTypeTCP6},
		Relays:   relays, Read: func(track *webrtc.TrackRemote) { listen(track, hear) },
	})
	if err != nil {
		return nil, err
	}
	p.mic, p.encoder, p.fail = mic, encoder, sync.OnceFunc(func() { close(p.failed) })
	announce := sync.OnceFunc(func() { close(p.connected) })
	p.conn.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateConnected {
			announce()
		} else if state != webrtc.PeerConnectionStateConnecting && state != webrtc.PeerConnectionStateNew {
			p.fail()
		}
	})
	if err := p.makeOffer(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// makeOffer does not wait for candidates: the server needs none.
func (p *peer) makeOffer() error {
	if _, err := p.conn.AddTrack(p.mic); err != nil {
		return err
	}
	offer, err := p.conn.CreateOffer(nil)
	if err != nil {
		return err
	}
	p.offer = offer.SDP
	return p.conn.SetLocalDescription(offer)
}

// accept gives UDP a head start, as a browser's paced checks do. The candidates
// that come late also make pion settle on a path then, and not 200 ms later.
func (p *peer) accept(answer string) {
	if p.conn.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: tcpCandidate.ReplaceAllString(answer, "")}) != nil {
		p.fail()
		return
	}
	p.conn.start(func() {
		time.Sleep(udpHeadStart)
		for _, line := range tcpCandidate.FindAllStringSubmatch(answer, -1) {
			_ = p.conn.AddICECandidate(webrtc.ICECandidateInit{Candidate: line[1]}) // the other paths remain
		}
	})
	p.levelID.Store(uint32(media.LevelID(p.conn.GetSenders()[0].GetParameters().RTPParameters)))
}

func (p *peer) speak(frame []int16) {
	if payload, err := p.encoder.Encode(frame); err == nil {
		_ = p.mic.WriteRTP(MicPacket(p.spoken, payload, uint8(p.levelID.Load()), frame)) // a dead path shows as a failure
	}
	p.spoken++
}

// MicPacket is a microphone's nth frame as a browser sends it: with its level, if levelID is not 0.
func MicPacket(n int, payload []byte, levelID uint8, frame []int16) *rtp.Packet {
	const frameTicks = 960
	packet := &rtp.Packet{Header: rtp.Header{Version: 2, SequenceNumber: uint16(n), Timestamp: uint32(n * frameTicks)}, Payload: payload}
	if levelID != 0 {
		_ = packet.SetExtension(levelID, media.LevelHeader(frame)) // one byte always fits
	}
	return packet
}

// listen plays packets as they come. One that has been overtaken counts as lost.
func listen(track *webrtc.TrackRemote, hear func(pcm []int16, concealed bool)) {
	decoder, err := media.NewDecoder(Rate)
	if err != nil {
		return
	}
	var expected uint16
	for first := true; ; first = false {
		packet, _, err := track.ReadRTP()
		if err != nil {
			return
		}
		lost := int16(packet.SequenceNumber - expected)
		if !first && lost < 0 {
			continue
		}
		if !first && lost > 0 && lost <= mostConcealed {
			if pcm, err := decoder.Conceal(time.Duration(lost)*media.FrameTime, packet.Payload); err == nil {
				hear(pcm, true)
			}
		}
		expected = packet.SequenceNumber + 1
		if pcm, err := decoder.Decode(packet.Payload); err == nil {
			hear(pcm, false)
		}
	}
}

func (p *peer) close() { _ = p.conn.Close() }
