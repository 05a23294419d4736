package abandon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
	pionmedia "github.com/pion/webrtc/v4/pkg/media"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

// stage is how far a call gets.
type stage int

const (
	afterOffer stage = iota
	justConnected
	midSpeech
	cardPending
	stages
)

// caller is a pion peer and its call socket.
type caller struct {
	*world
	line    *line
	who     auth.Learner
	learner client.Client
	call    client.CallInfo

	conn    *socket.Conn
	port    ice.UDPMux
	peer    *webrtc.PeerConnection
	mic     *webrtc.TrackLocalStaticSample
	hearing chan struct{} // closed at the assistant's first packet
}

func (c *caller) place(ctx context.Context) error {
	return c.learner.Do(ctx, http.MethodPost, "/v1/calls", map[string]string{"assistant": "tutor"}, &c.call)
}

// reach places a call and takes it as far as goal.
func (c *caller) reach(ctx context.Context, goal stage) (err error) {
	if err := c.place(ctx); err != nil {
		return err
	}
	served, err := c.app.Engine.Call(c.who, c.call.ID)
	if err != nil {
		return err
	}
	c.watch(served)
	slow := c.learner
	slow.Dial = func(_ context.Context, network, address string) (net.Conn, error) {
		return c.line.dial(network, address)
	}
	if c.conn, err = slow.Socket(ctx, "/v1/calls/"+c.call.ID+"/socket"); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
	if err := c.offer(); err != nil {
		return err
	}
	answer, err := c.await("webrtc.answer")
	if err != nil || goal == afterOffer {
		return err
	}
	if err := c.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer.SDP}); err != nil {
		return err
	}
	if _, err := c.await("call.started"); err != nil {
		return err
	}
	switch goal {
	case midSpeech:
		return errors.Join(c.say(askForSpeech), c.talkOver(ctx, served.Stream))
	case cardPending:
		_ = c.say(askForTool) // if it is lost, so is the socket
		_, err = c.await("approval.requested")
	default:
	}
	return err
}

func (c *caller) offer() error {
	quiet := &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}
	conn, err := c.line.dial("udp", c.mediaAddress.String())
	if err != nil {
		return err
	}
	c.port = ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: datagrams{conn, c.mediaAddress}, Logger: quiet.NewLogger("ice")})
	settings := webrtc.SettingEngine{LoggerFactory: quiet}
	settings.SetNet(c.interfaces)
	settings.SetICEUDPMux(c.port)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	opus, codecs := webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus, ClockRate: 48000, Channels: 2}, &webrtc.MediaEngine{}
	if err := codecs.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: opus, PayloadType: 111}, webrtc.RTPCodecTypeAudio); err != nil {
		return err
	}
	api := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	if c.peer, err = api.NewPeerConnection(webrtc.Configuration{}); err != nil {
		return err
	}
	c.hearing = make(chan struct{})
	c.peer.OnTrack(func(*webrtc.TrackRemote, *webrtc.RTPReceiver) { close(c.hearing) })
	if c.mic, err = webrtc.NewTrackLocalStaticSample(opus, "microphone", "caller"); err != nil {
		return err
	}
	if _, err := c.peer.AddTrack(c.mic); err != nil {
		return err
	}
	offer, err := c.peer.CreateOffer(nil)
	if err != nil {
		return err
	}
	return errors.Join(c.peer.SetLocalDescription(offer), c.conn.SendJSON(map[string]string{"type": "webrtc.offer", "sdp": offer.SDP}))
}

func (c *caller) say(text string) error {
	return c.conn.SendJSON(map[string]string{"type": "text", "text": text})
}

func (c *caller) await(eventType string) (client.Event, error) {
	for {
		var event client.Event
		data, _, err := c.conn.Receive()
		if err == nil {
			err = json.Unmarshal(data, &event)
		}
		if err == nil && (event.Type == "error" || event.Type == "call.ended") {
			err = fmt.Errorf("waiting for %s, got %s", eventType, data)
		}
		if err != nil || event.Type == eventType {
			return event, err
		}
	}
}

// talkOver speaks until sound is flowing both ways.
func (c *caller) talkOver(ctx context.Context, served *media.Stream) error {
	for tick := time.Tick(media.FrameTime); ; <-tick {
		if err := errors.Join(ctx.Err(), c.mic.WriteSample(pionmedia.Sample{Data: c.packet, Duration: media.FrameTime})); err != nil {
			return err
		}
		select {
		case <-c.hearing:
			if served.Stats().FramesIn > 0 {
				return nil
			}
		default:
		}
	}
}

// vanish frees the caller. Its goodbyes die on the line.
func (c *caller) vanish() {
	c.line.dead.Store(true)
	if c.conn != nil {
		_ = c.conn.Close()
	}
	if c.peer != nil {
		_ = c.peer.GracefulClose()
	}
	if c.port != nil {
		_ = c.port.Close()
	}
	c.line.release("pipe")
}
