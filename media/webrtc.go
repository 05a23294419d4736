package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/report"
	"github.com/pion/logging"
	"github.com/pion/transport/v5/stdnet"
	"github.com/pion/webrtc/v4"
)

const (
	// connectTime is how long a peer may take to connect, and silentTime how long
	// a connected one may send nothing. Browsers check in every 2.5 s or sooner.
	connectTime = 10 * time.Second
	silentTime  = 6 * time.Second
	// handshakeRetry replaces DTLS's 1 s, which one lost packet would add to the call's start.
	handshakeRetry = 200 * time.Millisecond
	reportInterval = 2 * time.Second
)

var opusCodec = webrtc.RTPCodecCapability{
	MimeType: webrtc.MimeTypeOpus, ClockRate: opusClock, Channels: 2, SDPFmtpLine: "minptime=10;useinbandfec=1",
}

// WebRTCConfig says where media listens.
type WebRTCConfig struct {
	Host netip.Addr // zero or unspecified means every interface
	Port int        // for UDP and TCP; 0 picks a free one
	// PublicAddresses are offered first. A NAT must forward Port on them unchanged.
	PublicAddresses []netip.Addr
	Log             *slog.Logger
}

// WebRTC answers the offers of all calls, on one port. It is ICE-lite: it never
// sends to an address that has not reached it first, and uses no STUN server.
type WebRTC struct {
	api, pictureAPI *webrtc.API
	port            *mediaPort
	public          []netip.Addr
	log             *slog.Logger
	peers           sync.WaitGroup

	mu      sync.Mutex // orders the start of a peer with Close
	closing context.Context
	stop    context.CancelFunc
}

// NewWebRTC opens the media port.
func NewWebRTC(config WebRTCConfig) (*WebRTC, error) {
	quiet := &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}
	port, err := openMediaPort(config.Host, config.Port, quiet.NewLogger("ice"))
	if err != nil {
		return nil, fmt.Errorf("opening the WebRTC port: %w", err)
	}
	api, pictureAPI, err := newAPIs(port, quiet)
	if err != nil {
		return nil, errors.Join(err, port.close())
	}
	w := &WebRTC{api: api, pictureAPI: pictureAPI, port: port, public: config.PublicAddresses, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler))}
	w.closing, w.stop = context.WithCancel(context.Background())
	return w, nil
}

func newAPIs(port *mediaPort, logs logging.LoggerFactory) (sound, picture *webrtc.API, err error) {
	network, err := stdnet.NewNet() // or every call would list the interfaces again
	if err != nil {
		return nil, nil, err
	}
	settings := webrtc.SettingEngine{LoggerFactory: logs}
	settings.SetNet(network)
	settings.SetLite(true)
	settings.SetICEUDPMux(port.udp)
	settings.SetICETCPMux(port.tcp)
	settings.DisableActiveTCP(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{
		webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4, webrtc.NetworkTypeTCP6,
	})
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(func(ip net.IP) bool {
		address, _ := netip.AddrFromSlice(ip)
		return slices.Contains(port.addresses, address.Unmap())
	})
	settings.SetICETimeouts(silentTime, connectTime, silentTime/3)
	settings.SetDTLSRetransmissionInterval(handshakeRetry)

	codecs, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	picture, err = newPictureAPI(settings, logs)
	err = errors.Join(err, RegisterLevels(codecs),
		codecs.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: opusCodec, PayloadType: 111}, webrtc.RTPCodecTypeAudio),
		// Browsers add redundancy only when our reports show them loss.
		webrtc.ConfigureRTCPReportsWithOptions(interceptors,
			[]report.ReceiverOption{report.ReceiverInterval(reportInterval), report.WithReceiverLoggerFactory(logs)},
			report.SenderInterval(reportInterval), report.WithSenderLoggerFactory(logs)),
	)
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(interceptors)), picture, err
}

// Port returns the port's number.
func (w *WebRTC) Port() int { return w.port.number }

// Close ends every peer, waits for them, and closes the port.
func (w *WebRTC) Close() error {
	w.mu.Lock()
	w.stop()
	w.mu.Unlock()
	w.peers.Wait()
	return w.port.close()
}

// Answer accepts an offer for s; ctx bounds only that. The peer attaches to s
// once it connects, unless another transport has been started since.
func (w *WebRTC) Answer(ctx context.Context, s *Stream, offerSDP string) (answerSDP string, err error) {
	offer, err := checkOffer(offerSDP)
	if err != nil {
		return "", err
	}
	api, video := w.api, takesPicture(offer)
	if video {
		api = w.pictureAPI
	}
	p, err := w.startPeer(api, s)
	if err != nil {
		return "", err
	}
	answer, err := p.negotiate(ctx, offer, video)
	if err == nil {
		answerSDP, err = advertise(answer, w.public, w.port.number)
	}
	if err == nil {
		err = s.begin(p)
	}
	if err != nil {
		p.close()
		return "", err
	}
	return answerSDP, nil
}

func (w *WebRTC) startPeer(api *webrtc.API, s *Stream) (*peer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closing.Err() != nil {
		return nil, errors.New("the WebRTC port is closed")
	}
	p, err := newPeer(w.closing, api, s)
	if err != nil {
		return nil, err
	}
	w.peers.Go(func() {
		if p.run() {
			return
		}
		hint := "check that the port is open for UDP and TCP"
		if len(w.public) == 0 {
			hint += "; behind a NAT or in a container, set webrtc.public_address"
		}
		w.log.Warn("a WebRTC peer never connected: "+hint, "port", w.port.number, "addresses", slices.Concat(w.public, w.port.addresses))
	})
	return p, nil
}
