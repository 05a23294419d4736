package relay

import (
	"context"
	"errors"
	"net"

	"github.com/hraban/opus"
	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v4"
	pionmedia "github.com/pion/webrtc/v4/pkg/media"

	"github.com/sayso-voice/sayso/media"
)

func newAPI(udp *net.UDPConn) *webrtc.API {
	_ = udp.SetReadBuffer(4 << 20)
	var settings webrtc.SettingEngine
	settings.SetLite(true)
	settings.SetICEUDPMux(webrtc.NewICEUDPMux(nil, udp))
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
}

// answer carries the call's sound over WebRTC until ctx ends.
func (c *call) answer(ctx context.Context, api *webrtc.API, offer string) error {
	encoder, encoderErr := opus.NewEncoder(rate, 1, opus.AppRestrictedLowdelay)
	track, trackErr := webrtc.NewTrackLocalStaticSample(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "audio", "relay")
	peer, err := api.NewPeerConnection(webrtc.Configuration{})
	if err := errors.Join(encoderErr, trackErr, err); err != nil {
		return err
	}
	defer peer.Close()
	connected, connect := context.WithCancel(ctx)
	defer connect()
	peer.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateConnected {
			connect()
		}
	})
	peer.OnTrack(func(mic *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { c.readMicrophone(mic) })
	_, trackErr = peer.AddTrack(track)
	offerErr := peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer})
	answer, err := peer.CreateAnswer(nil)
	gathered := webrtc.GatheringCompletePromise(peer)
	if err := errors.Join(trackErr, offerErr, err, peer.SetLocalDescription(answer), encoder.SetBitrate(32000), encoder.SetComplexity(2)); err != nil {
		return err
	}
	<-gathered
	c.caller.sendJSON(object{"type": "webrtc.answer", "sdp": peer.LocalDescription().SDP})
	<-connected.Done()

	pcm, packet := []int16(nil), make([]byte, 1276)
	c.play(ctx, "webrtc", func(frame []byte) {
		pcm, _ = media.AppendSamples(pcm[:0], frame)
		if n, err := encoder.Encode(pcm, packet); err == nil {
			_ = track.WriteSample(pionmedia.Sample{Data: packet[:n], Duration: media.FrameTime})
		}
	})
	return nil
}

func (c *call) readMicrophone(mic *webrtc.TrackRemote) {
	decoder, err := opus.NewDecoder(rate, 1)
	if err != nil {
		return
	}
	pcm, bytes := make([]int16, frameBytes/2), []byte(nil)
	for {
		packet, _, err := mic.ReadRTP()
		if err != nil {
			return
		}
		if n, err := decoder.Decode(packet.Payload, pcm); err == nil {
			bytes = media.AppendBytes(bytes[:0], pcm[:n])
			c.sendUp(bytes)
		}
	}
}
