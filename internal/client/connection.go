package client

import (
	"errors"
	"sync"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/media"
)

// ConnectionOptions say how a Connection reaches its server, and who reads what comes.
type ConnectionOptions struct {
	Networks []webrtc.NetworkType
	Relays   []webrtc.ICEServer
	Path     interceptor.Factory // optional: it sees packets before the reports count them
	// Read is given each incoming track, and returns once reading it fails.
	Read func(*webrtc.TrackRemote)
}

// Connection is a caller's WebRTC connection. Unlike pion's own, it waits for its tracks' readers.
type Connection struct {
	*webrtc.PeerConnection

	mu      sync.Mutex // orders the start of a worker with Close
	closed  bool
	workers sync.WaitGroup
}

// NewConnection makes a connection that sends RTCP reports and can send levels, as a browser does.
func NewConnection(o ConnectionOptions) (*Connection, error) {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}}
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes(o.Networks)
	codecs, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	if o.Path != nil {
		interceptors.Add(o.Path)
	}
	if err := errors.Join(codecs.RegisterDefaultCodecs(), media.RegisterLevels(codecs), webrtc.ConfigureRTCPReports(interceptors)); err != nil {
		return nil, err
	}
	conn, err := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(interceptors)).
		NewPeerConnection(webrtc.Configuration{ICEServers: o.Relays})
	if err != nil {
		return nil, err
	}
	c := &Connection{PeerConnection: conn}
	conn.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { c.start(func() { o.Read(track) }) })
	return c, nil
}

// start runs work, which Close waits for.
func (c *Connection) start(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.workers.Go(work)
	}
}

// Close returns once no track is being read.
func (c *Connection) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	defer c.workers.Wait()
	return c.GracefulClose()
}
