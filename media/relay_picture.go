package media

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/nack"
	"github.com/pion/interceptor/pkg/report"
	"github.com/pion/logging"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

const (
	// pictureTime keeps one source's first picture apart from another's last.
	pictureTime = 40 * time.Millisecond
	// resendable packets are a second of the best picture.
	resendable = 512
	// syncInterval is how often a client with a picture gets sender reports.
	syncInterval = time.Second
)

// picture is a peer's video track. All the codecs are negotiated and each packet
// names its own, so a source may come late or change without a new offer.
type picture struct {
	bound atomic.Pointer[pictureBinding]

	// Guarded by stream.mu.
	out           *rtpSender
	splice        splice
	payloadType   uint8
	wantsKeyFrame bool
}

type pictureBinding struct {
	ssrc   uint32
	codecs []webrtc.RTPCodecParameters
	writer webrtc.TrackLocalWriter
}

// newPictureAPI is for peers with a picture. They resend lost packets, and write
// their own sender reports, where pion's would go by when packets passed through.
func newPictureAPI(settings webrtc.SettingEngine, logs logging.LoggerFactory) (*webrtc.API, error) {
	codecs, interceptors := &webrtc.MediaEngine{}, &interceptor.Registry{}
	reports, reportsErr := report.NewReceiverInterceptor(report.ReceiverInterval(reportInterval), report.WithReceiverLoggerFactory(logs))
	resends, resendsErr := nack.NewResponderInterceptor(nack.ResponderSize(resendable), nack.WithResponderLoggerFactory(logs))
	interceptors.Add(reports)
	interceptors.Add(resends)
	err := errors.Join(reportsErr, resendsErr, RegisterRelayCodecs(codecs), RegisterLevels(codecs))
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(codecs), webrtc.WithInterceptorRegistry(interceptors)), err
}

// addPicture gives the peer a video track, before its answer is made.
func (p *peer) addPicture(audioSSRC uint32) error {
	v := &picture{}
	v.out = newRTPSender(v)
	sender, err := p.conn.AddTrack(v)
	if err != nil {
		return err
	}
	p.picture = v
	videoSSRC := uint32(sender.GetParameters().Encodings[0].SSRC)
	p.read(func() { p.keepInSync(audioSSRC, videoSSRC) })
	p.read(func() {
		readRTCP(sender, func(packet rtcp.Packet) {
			switch packet.(type) {
			case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
				p.stream.mu.Lock()
				v.wantsKeyFrame = true
				p.stream.mu.Unlock()
			}
		})
	})
	return nil
}

func (p *peer) keepInSync(audioSSRC, videoSSRC uint32) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-p.life.Done():
			return
		}
		for _, report := range p.senderReports(time.Now(), audioSSRC, videoSSRC) {
			_ = p.conn.WriteRTCP([]rtcp.Packet{report}) // the next one will do as well
		}
	}
}

func (p *peer) senderReports(now time.Time, audioSSRC, videoSSRC uint32) (reports []*rtcp.SenderReport) {
	p.stream.mu.Lock()
	defer p.stream.mu.Unlock()
	if report, ok := p.relayedAudio.report(p.audio, audioSSRC, now, opusClock); ok {
		reports = append(reports, report)
	}
	if report, ok := p.picture.splice.report(p.picture.out, videoSSRC, now, videoClock); ok {
		reports = append(reports, report)
	}
	return reports
}

// forward starts each source at a key frame: the client would decode any other
// against the picture before. A client that lacks the codec gets nothing.
func (v *picture) forward(source *Source, codec webrtc.RTPCodecCapability, p *rtp.Packet, now time.Time) {
	payloadType, ok := v.payloadTypeOf(codec)
	if !ok {
		return
	}
	if !v.splice.continues(v.out, source, p) {
		if v.wantsKeyFrame = !startsKeyFrame(codec.MimeType, p.Payload); v.wantsKeyFrame {
			return
		}
	}
	v.payloadType = payloadType
	_ = v.splice.forward(v.out, source, p, now, pictureTime, videoClock) // the client asks for what it misses
}

// payloadTypeOf prefers the same profile. H.264's two baseline profiles decode alike in practice.
func (v *picture) payloadTypeOf(codec webrtc.RTPCodecCapability) (payloadType uint8, ok bool) {
	bound := v.bound.Load()
	if bound == nil {
		return 0, false
	}
	for _, c := range slices.Backward(bound.codecs) {
		if strings.EqualFold(c.MimeType, codec.MimeType) {
			if payloadType, ok = uint8(c.PayloadType), true; c.SDPFmtpLine == codec.SDPFmtpLine {
				break
			}
		}
	}
	return payloadType, ok
}

// WriteRTP implements rtpTrack. It follows a successful payloadTypeOf.
func (v *picture) WriteRTP(p *rtp.Packet) error {
	bound := v.bound.Load()
	p.SSRC, p.PayloadType = bound.ssrc, v.payloadType
	_, err := bound.writer.WriteRTP(&p.Header, p.Payload)
	return err
}

// Bind implements webrtc.TrackLocal, as do the methods below.
func (v *picture) Bind(track webrtc.TrackLocalContext) (webrtc.RTPCodecParameters, error) {
	codecs := track.CodecParameters()
	if len(codecs) == 0 {
		return webrtc.RTPCodecParameters{}, webrtc.ErrUnsupportedCodec
	}
	v.bound.Store(&pictureBinding{ssrc: uint32(track.SSRC()), codecs: codecs, writer: track.WriteStream()})
	return codecs[0], nil
}

func (v *picture) Unbind(webrtc.TrackLocalContext) error { return nil }
func (v *picture) ID() string                            { return "video" }
func (v *picture) RID() string                           { return "" }
func (v *picture) StreamID() string                      { return streamID }
func (v *picture) Kind() webrtc.RTPCodecType             { return webrtc.RTPCodecTypeVideo }
