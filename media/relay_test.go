package media

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

var (
	vp8  = webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeVP8}
	h264 = webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeH264}

	vp8Key, vp8Delta = []byte{0x10, 0, 0, 0}, []byte{0x10, 1, 0, 0}
	h264Key          = []byte{24, 0, 2, 9, 0x10, 0, 2, 0x67, 0x42}
)

func noFeedback([]rtcp.Packet) error { return nil }

func rtpPacket(ssrc uint32, sequence uint16, timestamp uint32, payload []byte) *rtp.Packet {
	p := &rtp.Packet{Header: rtp.Header{Version: 2, SSRC: ssrc, SequenceNumber: sequence, Timestamp: timestamp}, Payload: payload}
	_ = p.SetExtension(3, []byte{1, 2})
	return p
}

// relaySound sends pcm in real time, from numbers that soon wrap.
func relaySound(source *Source, pcm []int16) {
	for i, payload := range packets(pcm, 0) {
		source.audio(time.Now(), rtpPacket(1, uint16(65530+i), uint32(i-3)*960, payload))
		time.Sleep(FrameTime)
	}
}

// wiretap is a track that keeps the headers written to it.
type wiretap struct {
	webrtc.TrackLocal
	headers []rtp.Header
}

func (w *wiretap) WriteRTP(p *rtp.Packet) error {
	w.headers = append(w.headers, p.Header)
	return nil
}

func (r rig) attachPeer() (*peer, *wiretap) {
	tap := &wiretap{}
	p := &peer{stream: r.Stream, audio: newRTPSender(tap), end: func() {}}
	_ = r.begin(p)
	r.attach(p)
	return p, tap
}

func TestRelayedSoundReachesASocketButSilenceDoesNot(t *testing.T) {
	speech := slices.Concat(make([]int16, testRate), tone(440, time.Second, testRate), make([]int16, 3*testRate))
	withRig(t, Format{Codec: "pcm", Rate: 44100}, func(t *testing.T, r rig) {
		source, start := r.Relay().Open(noFeedback), time.Now()
		relaySound(source, speech)
		pcm := r.sentPCM()
		if got := Duration(len(pcm), 44100); !within(got, time.Second+audibleHold, 100*ms) || share(pcm[4410:40000], 440, 44100) < 0.9 {
			t.Errorf("got %v of sound, or the wrong sound", got)
		}
		if got := source.LastSpeech().Sub(start); !within(got, 2*time.Second, 2*FrameTime) {
			t.Errorf("the speech ended at %v", got)
		}
	})
	withRig(t, Format{Codec: "opus"}, func(t *testing.T, r rig) {
		source := r.Relay().Open(noFeedback)
		relaySound(source, speech)
		sent := r.sent()
		if !slices.EqualFunc(sent, packets(speech, 0)[50:50+len(sent)], bytes.Equal) || len(sent) < 50 {
			t.Errorf("the %d packets are not the source's own", len(sent))
		}
		r.jam(true)
		relaySound(r.Relay().Open(noFeedback), tone(440, 100*ms, testRate))
		r.jam(false)
		relaySound(source, tone(440, 100*ms, testRate))
		if len(r.sent()) != len(sent) || r.Stats().Dropped != 5 {
			t.Errorf("a congested socket or a replaced source sent sound: %+v", r.Stats())
		}
	})
}

func TestOneTrackRunsOnThroughPlayoutAndSources(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		_, tap := r.attachPeer()
		start := time.Now()
		r.say(tone(300, 200*ms, testRate), testRate)
		relaySound(r.Relay().Open(noFeedback), tone(440, 500*ms, testRate))
		time.AfterFunc(200*ms, func() { r.say(tone(300, 200*ms, testRate), testRate) })
		relaySound(r.Relay().Open(noFeedback), tone(440, time.Second, testRate))
		length := time.Since(start)
		r.say(tone(300, 200*ms, testRate), testRate)
		time.Sleep(time.Second)
		r.Stream.Close()

		for i, h := range tap.headers[1:] {
			before := tap.headers[i]
			if step := int32(h.Timestamp - before.Timestamp); h.SequenceNumber != before.SequenceNumber+1 || step < 960 || step > 3*960 || h.Extension {
				t.Fatalf("packet %d: %+v follows %+v", i+1, h, before)
			}
		}
		if got := Duration(int(tap.headers[len(tap.headers)-1].Timestamp-tap.headers[0].Timestamp), opusClock); !within(got, length+200*ms, 100*ms) {
			t.Errorf("RTP time ran for %v in %v", got, length+200*ms)
		}
	})
}

func TestASplicePassesOnGapsAndRepairs(t *testing.T) {
	var s splice
	tap, source := &wiretap{}, &Source{}
	out := newRTPSender(tap)
	base := out.packet.SequenceNumber
	for _, sequence := range []uint16{65535, 65534, 2, 0, 3} { // the second is from before the splice
		_ = s.forward(out, source, rtpPacket(1, sequence, 0, nil), time.Now(), 0, opusClock)
	}
	var got []uint16
	for _, h := range tap.headers {
		got = append(got, h.SequenceNumber-base)
	}
	if !slices.Equal(got, []uint16{1, 4, 2, 5}) {
		t.Errorf("got %v", got)
	}
}

func TestSenderReportsKeepTheSourcesLipSync(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		p, sound := r.attachPeer()
		pictures, source := &wiretap{}, r.Relay().Open(noFeedback)
		p.picture = &picture{out: newRTPSender(pictures)}
		// These two were made at one moment, by a clock that is a day off. The picture comes 130 ms later.
		made := time.Now().Add(24 * time.Hour)
		source.audio(time.Now(), rtpPacket(1, 0, 1000, packets(tone(440, FrameTime, testRate), 0)[0]))
		time.Sleep(130 * ms)
		_ = p.picture.splice.forward(p.picture.out, source, rtpPacket(2, 0, 777, vp8Key), time.Now(), pictureTime, videoClock)
		if reports := p.senderReports(time.Now(), 11, 12); len(reports) > 0 {
			t.Errorf("reported %v before the source did", reports)
		}
		source.report(time.Now(), &rtcp.SenderReport{SSRC: 1, NTPTime: ntpTime(made.Add(time.Second)), RTPTime: 1000 + opusClock})
		time.Sleep(333 * ms)
		source.report(time.Now(), &rtcp.SenderReport{SSRC: 2, NTPTime: ntpTime(made.Add(500 * ms)), RTPTime: 777 + videoClock/2})
		time.Sleep(time.Second)

		reports := p.senderReports(time.Now(), 11, 12)
		age := func(report *rtcp.SenderReport, tap *wiretap, rate int) time.Duration {
			return Duration(int(int32(report.RTPTime-tap.headers[0].Timestamp)), rate)
		}
		if a, v := age(reports[0], sound, opusClock), age(reports[1], pictures, videoClock); !within(a, v, ms) || reports[0].NTPTime != reports[1].NTPTime {
			t.Errorf("the sound is dated %v ago and its picture %v", a, v)
		}
	})
}

// newViewer is a caller that also takes video, and that lets a resent packet through.
func newViewer(t *testing.T, codecs ...webrtc.RTPCodecParameters) *caller {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{}}
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.DisableSRTPReplayProtection(true)
	api := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	c := &caller{PeerConnection: must(api.NewPeerConnection(webrtc.Configuration{})), packets: make(chan *rtp.Packet, 1000)}
	t.Cleanup(func() { _ = c.GracefulClose() })
	must(c.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio))
	video := must(c.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}))
	c.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for p, _, err := track.ReadRTP(); err == nil; p, _, err = track.ReadRTP() {
			c.packets <- p
		}
	})
	if err := errors.Join(video.SetCodecPreferences(codecs), c.SetLocalDescription(must(c.CreateOffer(nil)))); err != nil {
		t.Fatal(err)
	}
	c.offer = c.LocalDescription().SDP
	return c
}

func TestAPictureStartsAtAKeyFrameAndIsRepaired(t *testing.T) {
	t.Parallel()
	s, c := newStream(t), newViewer(t)
	c.call(t, newServer(t, WebRTCConfig{}), s)
	requests, now := 0, time.Now()
	source := s.Relay().Open(func(packets []rtcp.Packet) error {
		if pli, ok := packets[0].(*rtcp.PictureLossIndication); ok && pli.MediaSSRC == 7 {
			requests++
		}
		return nil
	})
	for i, payload := range [][]byte{vp8Delta, vp8Delta, vp8Key, vp8Delta} {
		source.video(now, vp8, rtpPacket(7, uint16(i), 0, payload))
	}
	key, delta := c.next(t), c.next(t)
	if !bytes.Equal(key.Payload, vp8Key) || key.Extension || requests != 1 {
		t.Errorf("after %d requests the first packet is %v", requests, key)
	}

	if err := c.WriteRTCP([]rtcp.Packet{
		&rtcp.TransportLayerNack{MediaSSRC: key.SSRC, Nacks: []rtcp.NackPair{{PacketID: delta.SequenceNumber}}},
		&rtcp.PictureLossIndication{MediaSSRC: key.SSRC},
	}); err != nil {
		t.Fatal(err)
	}
	if again := c.next(t); again.SequenceNumber != delta.SequenceNumber {
		t.Errorf("resent %v", again)
	}
	eventually(t, "passing on the client's request", func() bool {
		source.video(now.Add(keyFrameInterval), vp8, rtpPacket(7, 3, 0, vp8Delta))
		return requests == 2
	})

	s.Relay().Open(noFeedback).video(now.Add(time.Second), h264, rtpPacket(8, 900, 12345, h264Key))
	next := c.next(t)
	for next.SequenceNumber == delta.SequenceNumber {
		next = c.next(t)
	}
	if !strings.Contains(c.offer, fmt.Sprintf("a=rtpmap:%d H264", next.PayloadType)) || next.SSRC != key.SSRC ||
		next.SequenceNumber != delta.SequenceNumber+1 || next.Timestamp-delta.Timestamp != ticks(time.Second+pictureTime, videoClock) {
		t.Errorf("%v follows %v", next, delta)
	}
}

func TestAClientWithNeitherCodecStillGetsSound(t *testing.T) {
	t.Parallel()
	vp9 := webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeVP9, ClockRate: videoClock, SDPFmtpLine: "profile-id=0"}
	s, c := newStream(t), newViewer(t, webrtc.RTPCodecParameters{RTPCodecCapability: vp9, PayloadType: 98})
	c.call(t, newServer(t, WebRTCConfig{}), s)
	source, sound := s.Relay().Open(noFeedback), packets(tone(440, FrameTime, testRate), 0)[0]
	source.video(time.Now(), vp8, rtpPacket(7, 0, 0, vp8Key))
	source.audio(time.Now(), rtpPacket(8, 0, 0, sound))
	if got := c.next(t); !bytes.Equal(got.Payload, sound) {
		t.Errorf("got %v", got)
	}
}

func TestRelayingSoundDoesNotAllocate(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		_, tap := r.attachPeer()
		tap.headers = make([]rtp.Header, 0, 200)
		source, p := r.Relay().Open(noFeedback), rtpPacket(1, 0, 0, packets(tone(440, FrameTime, testRate), 0)[0])
		if n := testing.AllocsPerRun(100, func() { p.SequenceNumber++; source.audio(time.Now(), p) }); n > 0 || len(tap.headers) != 101 {
			t.Errorf("%v allocations for each of %d packets", n, len(tap.headers))
		}
	})
}

func FuzzKeyFrames(f *testing.F) {
	f.Add(vp8Key)
	f.Add(h264Key)
	f.Fuzz(func(t *testing.T, payload []byte) {
		startsKeyFrame(webrtc.MimeTypeVP8, payload)
		if startsKeyFrame(webrtc.MimeTypeH264, payload) && !slices.ContainsFunc(payload, func(b byte) bool { return b&0x1f == 7 }) {
			t.Error("a key frame with no parameters")
		}
	})
}
