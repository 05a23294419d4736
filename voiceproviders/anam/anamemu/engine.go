package anamemu

import (
	"errors"
	"maps"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"
	sample "github.com/pion/webrtc/v4/pkg/media"

	"github.com/sayso-voice/sayso/media"
)

const pictureTime = 40 * time.Millisecond

var candidateLine = regexp.MustCompile(`a=(candidate:\S+ 1 .*)\r\n`)

// engine is a session's WebRTC connection.
type engine struct {
	conn         *webrtc.PeerConnection
	audio, video *webrtc.TrackLocalStaticSample
	rewind       atomic.Bool // to the clip's key frame

	// Owned by the caller of send.
	encoder  *media.Encoder
	speaking bool
	clip     [][]byte
	shown    int
	picture  func([]byte) []byte // Quirks.Picture
}

func checkOffer(offer webrtc.SessionDescription, codec string) error {
	parsed, err := offer.Unmarshal()
	if err != nil || offer.Type != webrtc.SDPTypeOffer {
		return errors.New("an offer without a valid connectionDescription")
	}
	receives := func(kind, codec string) bool {
		for _, section := range parsed.MediaDescriptions {
			_, sendsOnly := section.Attribute("sendonly")
			_, inactive := section.Attribute("inactive")
			for _, a := range section.Attributes {
				if section.MediaName.Media == kind && !sendsOnly && !inactive && strings.Contains(strings.ToLower(a.String()), strings.ToLower(codec)) {
					return true
				}
			}
		}
		return false
	}
	switch {
	case !receives("video", strings.TrimPrefix(codec, "video/")+"/90000"):
		return errors.New("an offer that does not receive " + codec)
	case !receives("audio", "opus/48000"):
		return errors.New("an offer that does not receive Opus")
	case !receives("application", "sctp-port"):
		return errors.New("an offer with no data channel")
	}
	return nil
}

// answer takes the first offer, or one that restarts ICE.
func (s *Session) answer(offer webrtc.SessionDescription) (err error) {
	if err := checkOffer(offer, s.quirks.Codec); err != nil {
		return err
	}
	var e *engine
	if s.with(func() { e = s.engine }); e == nil {
		if e, err = s.newEngine(); err != nil {
			return err
		}
	}
	if err := e.conn.SetRemoteDescription(withoutCandidates(offer)); err != nil {
		return err
	}
	gathered := webrtc.GatheringCompletePromise(e.conn)
	answer, err := e.conn.CreateAnswer(nil)
	if err == nil {
		err = e.conn.SetLocalDescription(answer)
	}
	if err != nil {
		return err
	}
	<-gathered
	candidates := candidateLine.FindAllStringSubmatch(e.conn.LocalDescription().SDP, -1)
	s.with(func() {
		for _, match := range candidates {
			s.signal("icecandidate", object{"candidate": match[1], "sdpMid": "", "sdpMLineIndex": 0, "usernameFragment": nil})
		}
		s.signal("answer", withoutCandidates(answer))
	})
	return nil
}

func withoutCandidates(description webrtc.SessionDescription) webrtc.SessionDescription {
	return webrtc.SessionDescription{Type: description.Type, SDP: candidateLine.ReplaceAllString(description.SDP, "")}
}

func (s *Session) newEngine() (*engine, error) {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{}}
	settings.SetNet(s.server.packets)
	settings.SetLite(true)
	settings.DisableCloseByDTLS(true)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	codecs, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	if err := errors.Join(
		media.RegisterRelayCodecs(codecs), webrtc.ConfigureNack(codecs, interceptors), webrtc.ConfigureRTCPReports(interceptors),
		webrtc.ConfigureTWCCHeaderExtensionSender(codecs, interceptors),
	); err != nil {
		return nil, err
	}
	codecs.RegisterFeedback(webrtc.RTCPFeedback{Type: webrtc.TypeRTCPFBTransportCC}, webrtc.RTPCodecTypeVideo)
	api := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(interceptors))

	// The encoder's first frame is silence, as the decoder's is. Each predicts a frame's
	// energy from the one before, so the first word would otherwise start 28 dB too soft.
	e := &engine{speaking: true, picture: s.quirks.Picture}
	var errs [5]error
	e.clip, errs[0] = loadClip(s.quirks.Codec)
	e.encoder, errs[1] = media.NewEncoder(rate)
	e.video, errs[2] = webrtc.NewTrackLocalStaticSample(webrtc.RTPCodecCapability{MimeType: s.quirks.Codec}, "video", s.ID)
	e.audio, errs[3] = webrtc.NewTrackLocalStaticSample(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "audio", s.ID)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if e.conn, errs[4] = api.NewPeerConnection(webrtc.Configuration{}); errs[4] != nil {
		return nil, errs[4]
	}
	s.with(func() { s.engine = e })
	s.watch(e)
	for _, track := range []webrtc.TrackLocal{e.video, e.audio} {
		sender, err := e.conn.AddTrack(track)
		if err != nil {
			return nil, err
		}
		s.read(func() { s.readFeedback(e, sender) })
	}
	return e, nil
}

func (s *Session) watch(e *engine) {
	becomeReady := sync.OnceFunc(s.becomeReady)
	e.conn.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			becomeReady()
		case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
			s.cancel()
		default:
		}
	})
	e.conn.OnDataChannel(func(channel *webrtc.DataChannel) {
		if channel.Label() != "session" || !channel.Ordered() {
			s.server.Violate("the data channel must be the ordered one named session, not %q", channel.Label())
			return
		}
		channel.OnMessage(s.onMessage)
		channel.OnClose(func() { time.AfterFunc(farewellTime, s.cancel) })
		s.with(func() { s.channel = channel })
	})
	e.conn.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { s.read(func() { s.listen(track) }) })
}

func (s *Session) becomeReady() {
	s.with(func() {
		s.ready, s.activeAt, s.heardAt = time.Now(), time.Now(), time.Now()
		if s.quirks.OldEngine {
			s.signal("sessionready", "")
		} else {
			s.signal("sessionready", object{"sendsHeartbeatAcks": true})
		}
	})
	if !s.Settings.Persona.SkipGreeting {
		s.sayUnasked("Hello from Anam.")
	}
}

func (s *Session) readFeedback(e *engine, sender *webrtc.RTPSender) {
	for packets, _, err := sender.ReadRTCP(); err == nil; packets, _, err = sender.ReadRTCP() {
		for _, packet := range packets {
			switch packet.(type) {
			case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
				e.rewind.Store(true)
				s.with(func() { s.record.KeyFrameRequests++ })
			case *rtcp.TransportLayerCC:
				s.with(func() { s.record.Feedback++ })
			}
		}
	}
}

func (s *Session) listen(track *webrtc.TrackRemote) {
	decoder, err := media.NewDecoder(rate)
	if err != nil {
		panic(err)
	}
	ear, turn := s.server.script.NewEar(rate), object{}
	started := func() {
		turn = object{"user_action_correlation_id": uuid.NewString()}
		s.with(func() {
			s.activeAt, s.heardAt = time.Now(), time.Now()
			s.report("userSpeechStarted", turn)
			s.interrupt()
		})
	}
	ended := func(transcript string) {
		s.with(func() {
			s.activeAt, s.heardAt = time.Now(), time.Now()
			if s.report("userSpeechEnded", turn); transcript != "" {
				maps.Copy(turn, object{"message_id": uuid.NewString(), "content_index": 0, "content": transcript, "role": "user", "end_of_speech": true, "interrupted": false})
				s.report("speechText", turn)
			}
		})
	}
	for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
		if len(packet.Payload) == 0 {
			continue // padding
		}
		if pcm, err := decoder.Decode(packet.Payload); err != nil {
			s.server.Violate("the microphone: %v", err)
		} else {
			ear.Listen(pcm, started, ended)
		}
	}
}

// send sends one frame of sound, nil for silence, and the picture if one is due at that time.
func (e *engine) send(pcm []int16, at time.Duration) {
	packet := []byte{0xf8, 0xff, 0xfe} // 20 ms of silence
	if pcm != nil {
		packet, _ = e.encoder.Encode(pcm) // a whole frame always encodes
	} else if e.speaking {
		packet, _ = e.encoder.Encode(make([]int16, frameSamples)) // brings out what the encoder holds
	}
	e.speaking = pcm != nil
	_ = e.audio.WriteSample(sample.Sample{Data: packet, Duration: media.FrameTime})
	if at%pictureTime == 0 {
		if e.rewind.Swap(false) {
			e.shown = 0
		}
		frame := e.clip[e.shown%len(e.clip)]
		if e.picture != nil {
			frame = e.picture(frame)
		}
		_ = e.video.WriteSample(sample.Sample{Data: frame, Duration: pictureTime})
		e.shown++
	}
}
