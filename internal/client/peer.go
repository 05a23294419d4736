package client

import (
	"errors"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
	pionmedia "github.com/pion/webrtc/v4/pkg/media"

	"github.com/sayso-voice/sayso/media"
)

// mostConcealed packets in a row are made up for; a longer loss is a gap.
const mostConcealed = 5

// peer is the client's end of WebRTC.
type peer struct {
	offer             string
	connected, failed chan struct{}

	conn    *webrtc.PeerConnection
	fail    func()
	mic     *webrtc.TrackLocalStaticSample
	encoder *media.Encoder

	mu      sync.Mutex // orders the start of a reader with close
	closed  bool
	readers sync.WaitGroup
}

func newAPI() (*webrtc.API, error) {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}}
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{
		webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4, webrtc.NetworkTypeTCP6,
	})
	interceptors := &interceptor.Registry{}
	err := webrtc.ConfigureRTCPReports(interceptors)
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithInterceptorRegistry(interceptors)), err
}

func newPeer(relays []webrtc.ICEServer, hear func(pcm []int16, concealed bool)) (*peer, error) {
	p := &peer{connected: make(chan struct{}), failed: make(chan struct{})}
	api, apiErr := newAPI()
	encoder, encoderErr := media.NewEncoder(Rate)
	mic, err := webrtc.NewTrackLocalStaticSample(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "client")
	if err := errors.Join(apiErr, encoderErr, err); err != nil {
		return nil, err
	}
	if p.conn, err = api.NewPeerConnection(webrtc.Configuration{ICEServers: relays}); err != nil {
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
	p.conn.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.closed {
			p.readers.Go(func() { listen(track, hear) })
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

func (p *peer) accept(answer string) {
	if p.conn.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}) != nil {
		p.fail()
	}
}

func (p *peer) speak(frame []int16) {
	if packet, err := p.encoder.Encode(frame); err == nil {
		_ = p.mic.WriteSample(pionmedia.Sample{Data: packet, Duration: media.FrameTime}) // a dead path shows as a failure
	}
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

func (p *peer) close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	_ = p.conn.GracefulClose()
	p.readers.Wait()
}
