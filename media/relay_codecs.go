package media

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/pion/rtp/codecs"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"
)

// videoClock is the rate of RTP time for video.
const videoClock = 90000

// RegisterRelayCodecs adds what a Relay carries: Opus, VP8 and baseline H.264.
// VP8 comes first because every browser decodes it.
func RegisterRelayCodecs(engine *webrtc.MediaEngine) error {
	video := func(payloadType webrtc.PayloadType, mimeType, parameters string) error {
		return engine.RegisterCodec(webrtc.RTPCodecParameters{PayloadType: payloadType, RTPCodecCapability: webrtc.RTPCodecCapability{
			MimeType: mimeType, ClockRate: videoClock, SDPFmtpLine: parameters,
			RTCPFeedback: []webrtc.RTCPFeedback{{Type: "nack"}, {Type: "nack", Parameter: "pli"}, {Type: "ccm", Parameter: "fir"}},
		}}, webrtc.RTPCodecTypeVideo)
	}
	const h264 = "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id="
	return errors.Join(
		engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: opusCodec, PayloadType: 111}, webrtc.RTPCodecTypeAudio),
		video(96, webrtc.MimeTypeVP8, ""), video(102, webrtc.MimeTypeH264, h264+"42001f"), video(106, webrtc.MimeTypeH264, h264+"42e01f"),
	)
}

// takesPicture reports whether an offer can receive video in a codec that is relayed.
func takesPicture(offer webrtc.SessionDescription) bool {
	if !strings.Contains(offer.SDP, "m=video") {
		return false // most calls, and no need to parse them again
	}
	parsed, err := offer.Unmarshal()
	return err == nil && slices.ContainsFunc(parsed.MediaDescriptions, func(section *sdp.MediaDescription) bool {
		_, sendsOnly := section.Attribute(sdp.AttrKeySendOnly)
		_, inactive := section.Attribute(sdp.AttrKeyInactive)
		return section.MediaName.Media == "video" && !sendsOnly && !inactive && slices.ContainsFunc(section.Attributes, func(a sdp.Attribute) bool {
			_, codec, _ := strings.Cut(strings.ToLower(a.Value), " ")
			return a.Key == "rtpmap" && (codec == "vp8/90000" || codec == "h264/90000")
		})
	})
}

// startsKeyFrame reports whether a decoder can begin at this payload.
func startsKeyFrame(mimeType string, payload []byte) bool {
	if strings.EqualFold(mimeType, webrtc.MimeTypeH264) {
		return holdsSequenceParameters(payload)
	}
	var vp8 codecs.VP8Packet
	frame, err := vp8.Unmarshal(payload)
	return err == nil && vp8.S == 1 && vp8.PID == 0 && len(frame) > 0 && frame[0]&1 == 0 // RFC 7741, section 4.3
}

// holdsSequenceParameters looks for the unit that leads an H.264 key frame, alone
// or in an aggregation packet (RFC 6184, section 5.7.1).
func holdsSequenceParameters(payload []byte) bool {
	const unitType, parameters, aggregate = 0x1f, 7, 24
	if len(payload) == 0 || payload[0]&unitType != aggregate {
		return len(payload) > 0 && payload[0]&unitType == parameters
	}
	for units := payload[1:]; len(units) > 2; units = units[min(len(units), 2+int(binary.BigEndian.Uint16(units))):] {
		if units[2]&unitType == parameters {
			return true
		}
	}
	return false
}
