package anam

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/media"
)

const (
	// silentTime is how long the engine may send nothing, though asked every 2 s.
	silentTime = 6 * time.Second
	// relayWait is the head start that a direct path has over TURN.
	relayWait = 500 * time.Millisecond
	// replayWindow, in packets, must reach back to one that is resent. The
	// default, 64, is an eighth of a second of the best picture.
	replayWindow = 1024
	// mostEarlyCandidates may come before the answer.
	mostEarlyCandidates = 64
)

// peer is the session's WebRTC connection. We offer.
type peer struct {
	link       *link
	conn       *webrtc.PeerConnection
	channel    *webrtc.DataChannel
	microphone *webrtc.TrackLocalStaticRTP
	source     *media.Source
	open, lost chan struct{}

	early []webrtc.ICECandidateInit // owned by the socket's reader

	mu     sync.Mutex // orders the start of a track's reader with close
	tracks sync.WaitGroup
}

func (l *link) newAPI() (*webrtc.API, error) {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{}} // pion's logs quote the session's SDP
	settings.SetNet(l.packets)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	// An engine on this machine is reached over loopback alone, and any other never is.
	host := l.signals.address.Hostname()
	local := host == "localhost" || net.ParseIP(host).IsLoopback()
	reaches := func(ip net.IP) bool { return ip.IsLoopback() == local }
	settings.SetIncludeLoopbackCandidate(local)
	settings.SetIPFilter(reaches)
	settings.SetRemoteIPFilter(reaches)
	settings.SetICETimeouts(silentTime, openTime, silentTime/3)
	settings.SetSrflxAcceptanceMinWait(0)
	settings.SetPrflxAcceptanceMinWait(0)
	settings.SetRelayAcceptanceMinWait(relayWait)
	settings.SetSRTPReplayProtectionWindow(replayWindow)
	settings.DisableCloseByDTLS(true) // the data channel's end tells us, and close is ours to call

	codecs, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	err := errors.Join(
		media.RegisterRelayCodecs(codecs),
		// Without transport-wide feedback the engine stays at its lowest bit rate.
		webrtc.RegisterDefaultInterceptorsWithOptions(codecs, interceptors, webrtc.WithInterceptorLoggerFactory(settings.LoggerFactory)),
	)
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(interceptors)), err
}

func newPeer(l *link, relay *media.Relay) (*peer, error) {
	api, err := l.newAPI()
	if err != nil {
		return nil, err
	}
	p := &peer{link: l, open: make(chan struct{}), lost: make(chan struct{})}
	if p.microphone, err = webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "sayso"); err != nil {
		return nil, err
	}
	if p.conn, err = api.NewPeerConnection(l.grant.peerConfiguration()); err != nil {
		return nil, err
	}
	p.source = relay.Open(p.conn.WriteRTCP)
	return p, nil
}

// offer asks for what Anam's own clients do, in their order: video, audio, data.
func (p *peer) offer() error {
	_, videoErr := p.conn.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	_, audioErr := p.conn.AddTrack(p.microphone)
	channel, channelErr := p.conn.CreateDataChannel("session", nil)
	offer, offerErr := p.conn.CreateOffer(nil)
	if err := errors.Join(videoErr, audioErr, channelErr, offerErr); err != nil {
		return err
	}
	p.channel = channel
	p.watch()
	// Sent before gathering starts, so that no candidate can overtake it.
	signals := p.link.signals
	signals.send(signals.current(), "offer", map[string]any{"connectionDescription": offer, "userUid": p.link.grant.ID})
	return p.conn.SetLocalDescription(offer)
}

func (p *peer) watch() {
	l, lose := p.link, sync.OnceFunc(func() { close(p.lost) })
	p.channel.OnOpen(sync.OnceFunc(func() { close(p.open) }))
	p.channel.OnClose(lose)
	p.channel.OnMessage(func(message webrtc.DataChannelMessage) { l.onReport(message.Data) })
	p.conn.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateDisconnected || state == webrtc.PeerConnectionStateFailed || state == webrtc.PeerConnectionStateClosed {
			lose()
		}
	})
	p.conn.OnICECandidate(func(candidate *webrtc.ICECandidate) {
		if candidate != nil { // the end of the candidates is not announced
			l.signals.send(l.signals.current(), "icecandidate", candidate.ToJSON())
		}
	})
	p.conn.OnTrack(func(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if l.ctx.Err() == nil {
			p.tracks.Go(func() { p.source.Carry(track, receiver) })
		}
	})
}

func (p *peer) accept(answer webrtc.SessionDescription) error {
	if p.conn.RemoteDescription() != nil {
		return nil // there was one offer
	}
	if err := p.conn.SetRemoteDescription(answer); err != nil {
		return err
	}
	for _, candidate := range p.early {
		p.addCandidate(candidate)
	}
	p.early = nil
	return nil
}

func (p *peer) addCandidate(candidate webrtc.ICECandidateInit) {
	if p.conn.RemoteDescription() != nil {
		_ = p.conn.AddICECandidate(candidate) // another may do
	} else if len(p.early) < mostEarlyCandidates {
		p.early = append(p.early, candidate)
	}
}

// interrupt stops the avatar's speech. If it cannot be sent, the peer is lost anyway.
func (p *peer) interrupt() { _ = p.channel.SendText(interruption(p.link.grant.ID)) }

// close is called once the link's context has ended.
func (p *peer) close() {
	p.mu.Lock()
	p.mu.Unlock()              //nolint:gocritic,staticcheck // a reader that is starting has now started
	_ = p.conn.GracefulClose() // it fails only to say goodbye to a peer that has gone
	p.tracks.Wait()
}
