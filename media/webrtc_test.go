package media

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"regexp"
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

func newServer(t *testing.T, config WebRTCConfig) *WebRTC {
	config.Host = loopback()
	w := must(NewWebRTC(config))
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// caller is the client's end of a WebRTC call.
type caller struct {
	*webrtc.PeerConnection
	mic     *rtpSender
	offer   string
	packets chan *rtp.Packet
}

func newCaller(t *testing.T, network webrtc.NetworkType) *caller {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{}}
	settings.SetNetworkTypes([]webrtc.NetworkType{network})
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	api := webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	track := must(webrtc.NewTrackLocalStaticRTP(opusCodec, "mic", "test"))
	c := &caller{PeerConnection: must(api.NewPeerConnection(webrtc.Configuration{})), mic: newRTPSender(track), packets: make(chan *rtp.Packet, 1000)}
	t.Cleanup(func() { _ = c.GracefulClose() })
	must(c.AddTrack(track))
	c.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for p, _, err := track.ReadRTP(); err == nil; p, _, err = track.ReadRTP() {
			c.packets <- p
		}
	})
	offer := must(c.CreateOffer(nil))
	if err := c.SetLocalDescription(offer); err != nil {
		t.Fatal(err)
	}
	c.offer = offer.SDP
	return c
}

func (c *caller) accept(t *testing.T, answer string) {
	if err := c.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}); err != nil {
		t.Fatal(err)
	}
}

func (c *caller) call(t *testing.T, w *WebRTC, s *Stream) {
	c.accept(t, must(w.Answer(t.Context(), s, c.offer)))
	eventually(t, "connecting", func() bool {
		return s.Transport() == "webrtc" && c.ConnectionState() == webrtc.PeerConnectionStateConnected
	})
}

func (c *caller) next(t *testing.T) *rtp.Packet {
	t.Helper()
	select {
	case p := <-c.packets:
		return p
	case <-time.After(20 * time.Second):
		t.Fatal("no packet came")
		return nil
	}
}

// eventually polls, because real sockets rule out the fake clock.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * ms) {
		if time.Now().After(deadline) {
			t.Fatal("timed out " + what)
		}
	}
}

func loudPart(pcm []int16) (loud []int16) {
	for frame := range slices.Chunk(pcm, Samples(FrameTime, testRate)) {
		if Level(frame) > 4000 {
			loud = append(loud, frame...)
		}
	}
	return loud
}

func TestCallsShareOnePortOverUDPAndTCP(t *testing.T) {
	t.Parallel()
	w := newServer(t, WebRTCConfig{})
	for i, network := range []webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP4, webrtc.NetworkTypeTCP4} {
		t.Run(network.String(), func(t *testing.T) {
			t.Parallel()
			hz, c, r := 300+200*float64(i), newCaller(t, network), rig{Stream: newStream(t), recorder: &recorder{}}
			r.say(tone(hz, 400*ms, testRate), testRate) // held until there is a way out
			r.Listen(testRate, r.hear)
			c.call(t, w, r.Stream)
			pair := must(c.SCTP().Transport().ICETransport().GetSelectedCandidatePair())
			if int(pair.Remote.Port) != w.Port() || pair.Remote.Protocol.String() != network.Protocol() {
				t.Errorf("connected to %v", pair.Remote)
			}

			var played []int16
			decoder := must(NewDecoder(testRate))
			for n := range 21 { // with the silent frame that ends it
				p := c.next(t)
				if n == 0 && !p.Marker {
					t.Error("the first packet was lost or has no marker")
				}
				played = append(played, must(decoder.Decode(p.Payload))...)
			}
			for n, payload := range append([][]byte{nil}, packets(tone(hz+100, 400*ms, testRate), 0)...) {
				_ = c.mic.send(payload, c.mic.epoch.Add(time.Duration(n)*FrameTime), false)
			}
			eventually(t, "hearing the caller", func() bool { return len(loudPart(r.heard())) >= Samples(380*ms, testRate) })
			if down, up := share(loudPart(played), hz, testRate), share(loudPart(r.heard()), hz+100, testRate); down < 0.9 || up < 0.9 {
				t.Errorf("the tones have %.2f of the power down and %.2f up", down, up)
			}

			_ = c.Close()
			eventually(t, "detaching", func() bool { return r.Transport() == "" })
		})
	}
}

func TestReportedLossTurnsRedundancyOnAndOff(t *testing.T) {
	t.Parallel()
	c, r := newCaller(t, webrtc.NetworkTypeUDP4), rig{Stream: newStream(t)}
	c.call(t, newServer(t, WebRTCConfig{}), r.Stream)
	r.say(babble(220, 15*time.Second), testRate)
	lowDelay := func(p *rtp.Packet) bool { return p.Payload[0]>>3 >= 16 }
	if !lowDelay(c.next(t)) {
		t.Fatal("a clean link got the costly mode")
	}
	for _, lost := range []uint8{25, 0} {
		eventually(t, fmt.Sprint("answering a loss of ", lost), func() bool {
			p := c.next(t)
			_ = c.WriteRTCP([]rtcp.Packet{&rtcp.ReceiverReport{Reports: []rtcp.ReceptionReport{
				{SSRC: p.SSRC, FractionLost: lost, LastSequenceNumber: uint32(p.SequenceNumber)},
			}}})
			return lowDelay(p) == (lost == 0)
		})
	}
}

func TestLaterTransportWins(t *testing.T) {
	t.Parallel()
	w, s := newServer(t, WebRTCConfig{}), newStream(t)
	must(s.AttachSocket(discardWriter{}, pcm24))
	first := newCaller(t, webrtc.NetworkTypeUDP4)
	first.call(t, w, s)
	must(w.Answer(t.Context(), s, newCaller(t, webrtc.NetworkTypeUDP4).offer))
	must(s.AttachSocket(discardWriter{}, pcm24))
	w.peers.Wait()
	if s.Transport() != "websocket" {
		t.Errorf("the transport is %q", s.Transport())
	}
	eventually(t, "telling the first caller", func() bool { return first.ConnectionState() == webrtc.PeerConnectionStateClosed })
}

func TestF17_PeersThatNeverConnectOrVanishAreCleanedUp(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	w, s := newServer(t, WebRTCConfig{Log: slog.New(slog.NewTextHandler(&log, nil))}), newStream(t)
	must(w.Answer(t.Context(), newStream(t), newCaller(t, webrtc.NetworkTypeUDP4).offer))
	c := newCaller(t, webrtc.NetworkTypeUDP4)
	c.call(t, w, s)
	_ = c.SCTP().Transport().ICETransport().Stop() // no goodbye
	w.peers.Wait()
	if s.Transport() != "" || strings.Count(log.String(), "webrtc.public_address") != 1 {
		t.Errorf("transport %q, log %q", s.Transport(), log.String())
	}
}

func TestAnswerOffersOnlyItsOwnAndThePublicAddresses(t *testing.T) {
	t.Parallel()
	w := newServer(t, WebRTCConfig{PublicAddresses: []netip.Addr{netip.MustParseAddr("127.0.0.9")}})
	answer := must(w.Answer(t.Context(), newStream(t), newCaller(t, webrtc.NetworkTypeUDP4).offer))
	var got []string
	for _, line := range regexp.MustCompile(`a=(candidate:\S+ 1 .*)\r`).FindAllStringSubmatch(answer, -1) {
		c := must(ice.UnmarshalCandidate(line[1]))
		got = append(got, fmt.Sprint(c.NetworkType(), " ", c.Address(), " ", c.Port() == w.Port()))
	}
	slices.Sort(got)
	want := []string{"tcp4 127.0.0.1 true", "tcp4 127.0.0.9 true", "udp4 127.0.0.1 true", "udp4 127.0.0.9 true"}
	if !slices.Equal(got, want) || !strings.Contains(answer, "a=ice-lite") || !strings.Contains(answer, "useinbandfec=1") {
		t.Errorf("candidates %q in\n%s", got, answer)
	}
	if _, err := NewWebRTC(WebRTCConfig{Host: loopback(), Port: w.Port()}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("taking the port again: %v", err)
	}
}

// forward stands for a NAT that passes one UDP port on, for one caller.
func forward(t *testing.T, public netip.Addr, port int) {
	outside := must(net.ListenUDP("udp", &net.UDPAddr{IP: public.AsSlice(), Port: port}))
	server := netip.AddrPortFrom(loopback(), uint16(port))
	t.Cleanup(func() { _ = outside.Close() })
	go func() {
		var caller netip.AddrPort
		buffer := make([]byte, largestPacket)
		for n, from, err := outside.ReadFromUDPAddrPort(buffer); err == nil; n, from, err = outside.ReadFromUDPAddrPort(buffer) {
			to := caller
			if from != server {
				caller, to = from, server
			}
			_, _ = outside.WriteToUDPAddrPort(buffer[:n], to)
		}
	}()
}

func TestF15_CallerThatReachesOnlyThePublicAddressIsHeard(t *testing.T) {
	t.Parallel()
	public := netip.MustParseAddr("127.0.0.9")
	w, c := newServer(t, WebRTCConfig{PublicAddresses: []netip.Addr{public}}), newCaller(t, webrtc.NetworkTypeUDP4)
	forward(t, public, w.Port())
	r := rig{Stream: newStream(t)}
	r.say(tone(440, 10*time.Second, testRate), testRate)
	answer := must(w.Answer(t.Context(), r.Stream, c.offer))
	c.accept(t, regexp.MustCompile(`a=candidate:.* 127\.0\.0\.1 .*\n`).ReplaceAllString(answer, ""))
	eventually(t, "echoing the speech back", func() bool {
		_ = c.mic.send(c.next(t).Payload, time.Now(), false)
		return r.Stats().FramesIn > 0
	})
}

func TestBrokenOffersAreNamedAndLeaveTheCallAlone(t *testing.T) {
	t.Parallel()
	w, s := newServer(t, WebRTCConfig{}), newStream(t)
	must(s.AttachSocket(discardWriter{}, pcm24))
	good := newCaller(t, webrtc.NetworkTypeUDP4).offer
	without := func(attribute string) string {
		return regexp.MustCompile(`a=`+attribute+`.*\n`).ReplaceAllString(good, "")
	}
	for _, c := range [][2]string{
		{"hello", "not valid SDP"},
		{"", "one audio section"},
		{strings.ReplaceAll(good, "opus/48000", "speex/48000"), "Opus"},
		{strings.Replace(good, "t=0 0\r\n", "t=0 0\r\na=ice-lite\r\n", 1), "full ICE"},
		{good + strings.Repeat("m=video 9 UDP/TLS/RTP/SAVPF 96\r\n", 50), "51 media sections"},
		{without("fingerprint"), "fingerprint"},
		{without("ice-pwd"), "ice-pwd"},
	} {
		if _, err := w.Answer(t.Context(), s, c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
	if w.peers.Wait(); s.Transport() != "websocket" {
		t.Errorf("the transport is %q", s.Transport())
	}
}
